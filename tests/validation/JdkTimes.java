import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.*;
import java.util.Locale;

/** Answers each line of tab-separated words: `print PATTERN ZONED_TIME`, or `parse PATTERN TEXT`. */
class JdkTimes {
    public static void main(String[] arguments) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in)).lines();
        var answers = new StringBuilder();
        lines.forEach(line -> answers.append(answer(line.split("\t", -1))).append('\n'));
        System.out.print(answers);
    }

    static String answer(String[] words) {
        DateTimeFormatter formatter;
        try {
            formatter = DateTimeFormatter.ofPattern(words[1], Locale.US);
        } catch (RuntimeException error) {
            return "!pattern";
        }
        try {
            return words[0].equals("print")
                ? formatter.format(ZonedDateTime.parse(words[2]))
                : parse(formatter, words[2]);
        } catch (RuntimeException error) {
            return "!text";
        }
    }

    /** The day since 1970, the nanosecond of the day and the offset in seconds, each `-` where there is none. */
    static String parse(DateTimeFormatter formatter, String text) {
        TemporalAccessor parsed = formatter.parse(text);
        LocalDate date = parsed.query(TemporalQueries.localDate());
        LocalTime time = parsed.query(TemporalQueries.localTime());
        ZoneOffset offset = parsed.query(TemporalQueries.offset());
        ZoneId zone = parsed.query(TemporalQueries.zoneId());
        Object seconds = offset == null ? "-" : offset.getTotalSeconds();
        if (offset == null && zone != null) {
            LocalDateTime local = date.atTime(time);
            seconds = local.toEpochSecond(ZoneOffset.UTC) - local.atZone(zone).toEpochSecond();
        }
        TemporalAccessor written = formatter.parseUnresolved(text, new java.text.ParsePosition(0));
        if (date != null && written.isSupported(ChronoField.DAY_OF_MONTH)) {
            long day = written.getLong(ChronoField.DAY_OF_MONTH);
            boolean endOfDay = written.isSupported(ChronoField.HOUR_OF_DAY) && written.getLong(ChronoField.HOUR_OF_DAY) == 24;
            if (day != date.minusDays(endOfDay ? 1 : 0).getDayOfMonth()) {
                return "!moved";
            }
        }
        return (date == null ? "-" : date.toEpochDay()) + " " + (time == null ? "-" : time.toNanoOfDay()) + " " + seconds;
    }
}
