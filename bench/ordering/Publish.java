// Bug: `ready` should be volatile. Without that, neither the interpreter nor compiled code keeps the
// stores, or the loads, in order. Each box is read through a call, so that no loop is optimised away.
public class Publish {
    static class Box {
        int value;
        /* volatile */ boolean ready;
    }

    static final Box[] boxes = new Box[3000];
    static volatile boolean done;

    static void fill(Box box, int value) {
        box.value = value;
        box.ready = true;
    }

    static boolean check(Box box) {
        if (!box.ready) return false;
        if (box.value == 0) throw new AssertionError("a box is ready, but empty");
        return true;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < boxes.length; i++) boxes[i] = new Box();
        Thread writer = new Thread(() -> {
            for (int i = 0; i < boxes.length; i++) {
                fill(boxes[i], i + 1);
                if (i % 16 == 0) Thread.yield();
            }
            done = true;
        });
        writer.start();
        for (int i = 0; i < boxes.length && !done; ) {
            if (check(boxes[i])) i++;
            else Thread.yield();
        }
        writer.join();
    }
}
