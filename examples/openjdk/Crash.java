/** Crashes in handles.c, by asking for three handles of the two that there are. */
public class Crash {
    static native int sum(int count);

    public static void main(String[] args) {
        System.loadLibrary("handles");
        System.out.println(sum(3));
    }
}
