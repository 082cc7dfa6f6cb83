import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Loads a JNI library as cuDF's Java binding does: unpack, load, delete. */
public class JniHost {
    private static native void fill();

    private static native long signalHandlers();

    private static int hot(int depth, boolean callCuda) {
        if (depth > 0) {
            return hot(depth - 1, callCuda) + 1;
        }
        if (callCuda) {
            fill();
        }
        return 0;
    }

    /** The JVM finds a null reference by its SIGSEGV handler. */
    private static String dereference(Object object) {
        try {
            return object.toString();
        } catch (NullPointerException expected) {
            return "caught";
        }
    }

    public static void main(String[] arguments) throws Exception {
        Path unpacked = Files.createTempFile("unpacked", ".so");
        Files.copy(Path.of(arguments[0]), unpacked, StandardCopyOption.REPLACE_EXISTING);
        System.load(unpacked.toString());
        Files.delete(unpacked);

        long handlers = signalHandlers();
        for (int i = 0; i < 20_000; i++) {
            hot(20, false);
        }
        for (int i = 0; i < 3; i++) {
            hot(20, true);
        }
        System.out.println("handlers unchanged: " + (handlers == signalHandlers()));
        System.out.println("null reference: " + dereference(null));
    }
}
