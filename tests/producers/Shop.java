import io.cloudevents.CloudEvent;
import io.cloudevents.core.builder.CloudEventBuilder;
import io.cloudevents.kafka.CloudEventSerializer;
import java.io.File;
import java.math.BigDecimal;
import java.net.URI;
import java.time.*;
import java.util.*;
import org.apache.avro.Schema;
import org.apache.avro.generic.*;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;
import org.springframework.kafka.support.serializer.JsonSerializer;

/** Sends a few events with each of the JVM's usual serializers: `BROKER SPRING CLOUDEVENTS AVRO SCHEMA...`. */
public class Shop {
    public record Placed(
        int qty, BigDecimal total, Instant at, LocalDate due, LocalDateTime local, LocalTime cutoffTime,
        OffsetDateTime zoned, Date legacy) {}

    public record Refunded(BigDecimal amount) {}

    public record Shipped(String carrier) {}

    static String broker;

    public static void main(String[] arguments) throws Exception {
        broker = arguments[0];
        var now = Instant.now();
        send(arguments[1], JsonSerializer.class, Map.of(),
            placed(2, now), placed(0, now), placed(1, Instant.parse("2019-12-31T23:59:59Z")),
            new Refunded(new BigDecimal("-5.00")), new Refunded(BigDecimal.ONE), new Shipped("post"));

        send(arguments[2], CloudEventSerializer.class, Map.of(), event("1", 2, now), event("2", 0, now));
        send(arguments[2], CloudEventSerializer.class,
            Map.of("cloudevents.serializer.encoding", "STRUCTURED",
                "cloudevents.serializer.event_format", "application/cloudevents+json"),
            event("3", 2, now), event("4", 0, now), event("1", 2, now), event("5", 2, now.minus(Duration.ofDays(2))));

        for (String file : Arrays.copyOfRange(arguments, 4, arguments.length)) {
            var schema = new Schema.Parser().parse(new File(file));
            var encoder = new BinaryMessageEncoder<GenericRecord>(GenericData.get(), schema);
            for (int qty : List.of(1, 0)) {
                var order = new GenericRecordBuilder(schema).set("qty", qty).build();
                send(arguments[3], ByteBufferSerializer.class, Map.of(), encoder.encode(order));
            }
        }
    }

    static Placed placed(int qty, Instant at) {
        var zoned = at.atOffset(ZoneOffset.ofHours(2));
        return new Placed(qty, new BigDecimal("19.90"), at, LocalDate.of(2030, 1, 31), zoned.toLocalDateTime(),
            LocalTime.of(17, 30), zoned, Date.from(at));
    }

    static CloudEvent event(String id, int qty, Instant at) {
        return CloudEventBuilder.v1().withId(id).withSource(URI.create("/shop")).withType("shop.placed")
            .withTime(at.atOffset(ZoneOffset.UTC))
            .withData("application/json", ("{\"qty\":" + qty + "}").getBytes()).build();
    }

    static void send(String topic, Class<?> serializer, Map<String, Object> more, Object... values) throws Exception {
        var settings = new HashMap<String, Object>(more);
        settings.putAll(Map.of(
            "bootstrap.servers", broker, "key.serializer", StringSerializer.class, "value.serializer", serializer));
        try (var producer = new KafkaProducer<String, Object>(settings)) {
            for (Object value : values) {
                producer.send(new ProducerRecord<>(topic, value)).get();
            }
        }
    }
}
