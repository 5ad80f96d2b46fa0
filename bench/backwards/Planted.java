/** Makes one of the mistakes in planted.c, and goes on until that crashes the JVM. */
public class Planted {
    static native void open();
    static native void close();
    static native long tell();
    static native void remember(Object[] array);
    static native void restore(Object[] array);

    static Object garbage;

    static void churn(int arrays) {
        for (int i = 0; i < arrays; i++) {
            long[] array = new long[1000];
            java.util.Arrays.fill(array, 0x7171717171717171L);
            garbage = array;
        }
    }

    public static void main(String[] args) {
        System.loadLibrary("planted");
        if (args[0].equals("freed")) {
            open();
            close();
            churn(200);
            System.exit((int) tell());
        }
        churn(100);
        Object[] holder = {new StringBuilder("item")};
        remember(holder);
        System.gc();
        restore(holder);
        churn(2000);
        System.out.println(holder[0].toString());
    }
}
