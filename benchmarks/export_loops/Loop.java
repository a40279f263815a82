import java.nio.*;
import java.nio.file.*;
import java.util.*;

/** Prints the best time to score one row with the generated class, and the sum of the labels. */
public class Loop {
    public static void main(String[] shape) throws Exception {
        ByteBuffer cells = ByteBuffer.wrap(Files.readAllBytes(Paths.get("rows.bin"))).order(ByteOrder.nativeOrder());
        List<Map<String, Object>> rows = new ArrayList<>();
        while (cells.hasRemaining()) {
            Map<String, Object> row = new HashMap<>();
            for (int column = 0; column < Integer.parseInt(shape[1]); column++) row.put(("x" + column).intern(), cells.getDouble());
            rows.add(row);
        }
        long best = Long.MAX_VALUE, total = 0;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            total = 0;
            for (Map<String, Object> row : rows) total += Model.predict(row);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best * 1e-9 / rows.size() + " " + total);
    }
}
