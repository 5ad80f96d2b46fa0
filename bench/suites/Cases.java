// Twenty short tests, each of another part of the runtime. The argument picks one.
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.lang.ref.WeakReference;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

public class Cases {
    static final String TEXT = "the quick brown fox jumps over the lazy dog";

    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    static boolean check(int number) throws Exception {
        List<String> words = new ArrayList<>(List.of(TEXT.split(" ")));
        switch (number) {
        case 0: Collections.sort(words); return words.get(0).equals("brown");
        case 1: return new HashSet<>(words).size() == 8;
        case 2: return new TreeSet<>(words).last().equals("the");
        case 3: return TEXT.replaceAll("\\b\\w{5}\\b", "").length() == 28;
        case 4: return IntStream.range(0, 100).map(n -> n * n).sum() == 328350;
        case 5: return BigInteger.TWO.pow(200).sqrt().bitLength() == 101;
        case 6: return new BigDecimal("1.5").multiply(BigDecimal.TEN).intValue() == 15;
        case 7: return LocalDate.of(2024, 2, 1).lengthOfMonth() == 29;
        case 8: return CompletableFuture.supplyAsync(words::size).get() == 9;
        case 9: var weak = new WeakReference<>(TEXT); System.gc(); return weak.get() == TEXT;
        case 10: return Math.class.getMethod("abs", int.class).invoke(null, -3).equals(3);
        case 11: return String.format("%05d", 42).equals("00042");
        case 12: return ByteBuffer.allocateDirect(64).putLong(7).getLong(0) == 7;
        case 13: var sum = new CRC32(); sum.update(TEXT.getBytes()); return sum.getValue() != 0;
        case 14: return Base64.getEncoder().encode(new byte[999]).length == 1332;
        case 15: return Files.isDirectory(Path.of("."));
        case 16: return fibonacci(20) == 6765;
        case 17: try { return words.get(99).isEmpty(); } catch (IndexOutOfBoundsException e) { return true; }
        case 18: var bytes = new ByteArrayOutputStream(); new DataOutputStream(bytes).writeUTF(TEXT); return bytes.size() == 45;
        default: var task = new FutureTask<>(TEXT::length); new Thread(task).start(); return task.get() == 43;
        }
    }

    public static void main(String[] words) throws Exception {
        System.exit(check(Integer.parseInt(words[0])) ? 0 : 1);
    }
}
