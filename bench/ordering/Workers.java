import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

// A correct program. Its threads hand objects over through the JDK's own structures, while they
// load classes, inflate monitors and cause collections.
public class Workers {
    record Item(int key, String text) {}

    static final ConcurrentHashMap<Integer, Item> table = new ConcurrentHashMap<>();
    static final Queue<Item> queue = new ConcurrentLinkedQueue<>();
    static final LongAdder sum = new LongAdder();
    static int locked;

    static void work(int first) {
        for (int key = first; key < first + 300; key++) {
            queue.add(table.computeIfAbsent(key % 200, k -> new Item(k, Integer.toString(k).intern())));
            Item item = queue.poll();
            if (item == null || Integer.parseInt(item.text()) != item.key()) throw new AssertionError(item);
            synchronized (table) { locked++; }
            sum.increment();
            if (key == 500) System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        List<Future<?>> results = new ArrayList<>();
        for (int first : new int[] {0, 300, 600}) results.add(pool.submit(() -> work(first)));
        pool.shutdown();
        for (Future<?> result : results) result.get();
        if (locked != 900 || sum.sum() != 900) throw new AssertionError("an update was lost");
    }
}
