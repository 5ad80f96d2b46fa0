import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** Threads fill and check tables while the collector moves them. Takes a seed and a count. */
public class Alloc extends Thread {
    static final AtomicInteger intact = new AtomicInteger();

    final Random random;
    final int count;

    Alloc(long seed, int count) {
        this.random = new Random(seed);
        this.count = count;
    }

    @Override
    public void run() {
        int[][] table = new int[256][];
        for (int i = 0; i < count; i++) {
            int slot = random.nextInt(table.length);
            if (table[slot] != null && table[slot][0] != slot + table[slot].length)
                throw new IllegalStateException("a table changed under its thread");
            table[slot] = new int[1 + random.nextInt(256)];
            table[slot][0] = slot + table[slot].length;
        }
        intact.incrementAndGet();
    }

    public static void main(String[] args) throws InterruptedException {
        Alloc[] threads = new Alloc[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Alloc(Long.parseLong(args[0]) ^ i, Integer.parseInt(args[1]));
            threads[i].start();
        }
        for (Alloc thread : threads)
            thread.join();
        if (intact.get() != threads.length)
            System.exit(1);
        System.out.println("tables intact");
    }
}
