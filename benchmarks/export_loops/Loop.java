import java.nio.*;
import java.nio.file.*;
import java.util.*;

/** Prints the best time to score one row by name, by position or with m2cgen's class, and the sum of the labels. */
public class Loop {
    public static void main(String[] shape) throws Exception {
        ByteBuffer cells = ByteBuffer.wrap(Files.readAllBytes(Paths.get("rows.bin"))).order(ByteOrder.nativeOrder());
        List<Map<String, Object>> rows = new ArrayList<>();
        List<double[]> arrays = new ArrayList<>();
        while (cells.hasRemaining()) {
            Map<String, Object> row = new HashMap<>();
            double[] array = new double[Integer.parseInt(shape[1])];
            for (int column = 0; column < array.length; column++) row.put(("x" + column).intern(), array[column] = cells.getDouble());
            rows.add(row);
            arrays.add(array);
        }
        long best = Long.MAX_VALUE, total = 0;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            total = 0;
            if (shape[2].equals("peer")) {
                for (double[] array : arrays) {
                    double[] probabilities = Peer.score(array);
                    total += probabilities[1] > probabilities[0] ? 1 : 0;
                }
            } else if (shape[2].equals("position")) {
                for (double[] array : arrays) total += Model.predictArray(array);
            } else {
                for (Map<String, Object> row : rows) total += Model.predict(row);
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best * 1e-9 / rows.size() + " " + total);
    }
}
