import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.time.*;
import java.time.temporal.ChronoUnit;
import java.util.*;

/** Scores the lines of export_runners.tagged_rows in each file, Class.names or Class.array, and writes what parse_lines reads. */
public class Driver {
    static String text(String hex) {
        byte[] bytes = new byte[hex.length() / 2];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) Integer.parseInt(hex.substring(2 * i, 2 * i + 2), 16);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    /** Times alternate between objects and text. */
    static Object read(String tag, String value, boolean asText) {
        switch (tag) {
            case "NoneType": return null;
            case "bool": return Boolean.valueOf(value);
            case "int": return Long.valueOf(value);
            case "float": return Double.valueOf(value);
            case "str": return text(value);
            case "timedelta": return Duration.of(Long.parseLong(value), ChronoUnit.MICROS);
            default:
                OffsetDateTime moment = Instant.EPOCH.plus(Long.parseLong(value), ChronoUnit.MICROS).atOffset(ZoneOffset.UTC);
                Object time = tag.equals("date") ? moment.toLocalDate()
                    : tag.equals("time") ? moment.toLocalTime() : moment.withOffsetSameInstant(ZoneOffset.ofHours(2));
                return asText ? time.toString() : time;
        }
    }

    /** Calls a method by name, or its twin that takes an array. */
    static Object call(Class<?> model, String name, Map<String, Object> row, boolean isArray) throws Exception {
        if (!isArray) return model.getMethod(name, Map.class).invoke(null, row);
        Method method = Arrays.stream(model.getMethods()).filter(each -> each.getName().equals(name + "Array")).findAny().get();
        Object[] cells = ((List<?>) model.getField("FEATURES").get(null)).stream().map(row::get).toArray();
        if (method.getParameterTypes()[0] == Object[].class) return method.invoke(null, (Object) cells);
        return method.invoke(null, Arrays.stream(cells).mapToDouble(cell -> cell == null ? 0 : (Double) cell).toArray());
    }

    static String score(Class<?> model, Map<String, Object> row, boolean isArray) throws Exception {
        Object prediction = call(model, "predict", row, isArray);
        if (Arrays.stream(model.getFields()).noneMatch(field -> field.getName().equals("CLASSES"))) return ":" + prediction;
        StringBuilder line = new StringBuilder();
        for (byte unit : prediction.toString().getBytes(StandardCharsets.UTF_8)) line.append(String.format("%02x", unit));
        line.append(":");
        for (double output : (double[]) call(model, "predictProba", row, isArray)) line.append(" " + output);
        return line.toString();
    }

    public static void main(String[] names) throws Exception {
        for (String name : names) {
            List<String> lines = new ArrayList<>();
            for (String line : Files.readAllLines(Paths.get(name))) {
                Map<String, Object> row = new HashMap<>();
                for (String cell : line.isEmpty() ? new String[0] : line.split(" ")) {
                    String[] parts = cell.split("[=:]", -1);
                    row.put(text(parts[0]), read(parts[1], parts[2], lines.size() % 2 == 1));
                }
                lines.add(score(Class.forName("trees." + name.split("\\.")[0]), row, name.endsWith(".array")));
            }
            Files.write(Paths.get(name + ".out"), lines);
        }
    }
}
