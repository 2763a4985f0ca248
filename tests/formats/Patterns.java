import java.io.*;
import java.util.*;
import java.util.regex.*;

/** Reads lines of a pattern and its texts, each as hexadecimal UTF-16. Prints a 0 or 1 for each text, or "-". */
class Patterns {
  public static void main(String[] arguments) {
    new BufferedReader(new InputStreamReader(System.in)).lines().map(Patterns::verdicts).forEach(System.out::println);
  }

  static String verdicts(String line) {
    var words = Arrays.stream(line.split(" ", -1)).map(Patterns::text).toList();
    try {
      var pattern = Pattern.compile(words.get(0));
      var verdicts = new StringBuilder();
      words.stream().skip(1).forEach(text -> verdicts.append(pattern.matcher(text).find() ? 1 : 0));
      return verdicts.toString();
    } catch (RuntimeException refused) {
      return "-";
    }
  }

  static String text(String hexadecimal) {
    return java.nio.ByteBuffer.wrap(HexFormat.of().parseHex(hexadecimal)).asCharBuffer().toString();
  }
}
