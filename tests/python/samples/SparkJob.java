import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;

/** Calls the JNI library that is its argument in each of two tasks. */
public class SparkJob {
    public static void main(String[] arguments) {
        try (JavaSparkContext spark = new JavaSparkContext()) {
            spark.parallelize(List.of(0, 1), 2).foreach(task -> JniHost.main(arguments));
        }
    }
}
