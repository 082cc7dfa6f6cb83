/** The JVM finds null references, and stops its threads, by faults of its own. */
public class GuardedJvm {
    private static native long download();

    private static native void finish();

    private static native void touchNeighbours();

    private static native void readResult();

    private static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return -1;
        }
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        int sum = 0;
        for (int round = 0; round < 5; round++) {
            download();
            for (int i = 0; i < 10_000; i++) {
                sum += length("x");
            }
            touchNeighbours();
            sum += length(null);
            System.gc();
            if (arguments[1].equals("fix")) {
                finish();
            }
            readResult();
        }
        System.out.println("sum " + sum);
    }
}
