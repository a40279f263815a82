import java.io.BufferedReader;
import java.io.FileReader;
import java.util.Arrays;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** RunJ48 TRAIN TEST [FLAG...]: prints the seconds spent growing, then each test row's probabilities. */
public class RunJ48 {
    private static Instances read(String path) throws Exception {
        Instances rows = new Instances(new BufferedReader(new FileReader(path)));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    public static void main(String[] arguments) throws Exception {
        Instances train = read(arguments[0]);
        Instances test = read(arguments[1]);
        J48 tree = new J48();
        tree.setOptions(Arrays.copyOfRange(arguments, 2, arguments.length));
        long started = System.nanoTime();
        tree.buildClassifier(train);
        StringBuilder out = new StringBuilder().append((System.nanoTime() - started) / 1e9).append('\n');
        for (int row = 0; row < test.numInstances(); row++) {
            for (double probability : tree.distributionForInstance(test.instance(row))) {
                out.append(probability).append(' ');
            }
            out.append('\n');
        }
        System.out.print(out);
    }
}
