/** Runs the planted race in libracing.so from inside the JVM, beside some work of the JVM's own. */
public class Racing {
    static native int race();

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("racing");
        Thread other = new Thread(() -> {
            java.util.Map<Integer, String> names = new java.util.HashMap<>();
            for (int i = 0; i < 20000; i++)
                names.put(i % 500, Integer.toString(i));
        });
        other.start();
        int status = race();
        other.join();
        System.exit(status);
    }
}
