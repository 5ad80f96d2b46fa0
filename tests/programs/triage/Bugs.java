import java.util.ArrayList;
import java.util.List;

/** One exception for each argument. Those whose names share a stem are near twins. */
public class Bugs {
    static final int SEED = (int) (ProcessHandle.current().pid() % 90) + 5;
    static List<String> missing;

    static void readName() {
        missing.get(0);
    }

    static void readDescriptor() {
        missing.get(1);
    }

    static void popOperand() {
        new ArrayList<String>().get(SEED);
    }

    static void defineClass() {
        try {
            Integer.parseInt("v" + SEED);
        } catch (RuntimeException cause) {
            throw new IllegalStateException("bad class " + new Object(), cause);
        }
    }

    static int walkType(int depth) {
        return walkBound(depth + 1) + 1;
    }

    static int walkBound(int depth) {
        return walkType(depth + 1) + 1;
    }

    static void step(String bug) {
        switch (bug) {
            case "java-name" -> readName();
            case "java-descriptor" -> readDescriptor();
            case "java-operand" -> popOperand();
            case "java-class" -> defineClass();
            default -> walkType(0);
        }
    }

    public static void main(String[] arguments) {
        if (SEED % 2 == 0)
            step(arguments[0]);
        else
            new Thread(() -> step(arguments[0]), "worker " + SEED).start();
    }
}
