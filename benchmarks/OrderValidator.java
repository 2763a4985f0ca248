import java.io.File;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.util.Utf8;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/**
 * The benchmark's eight rules as a Kafka Streams job, exactly once. It forwards the bytes that it read.
 *
 * <p>Arguments: brokers, the schema's file, the raw topic, the clean topic, the group.
 */
public final class OrderValidator implements Processor<byte[], byte[], byte[], byte[]> {
  private static final int PREFIX_BYTES = 5;
  private static final long MOST_CENTS = 10_000_000_000L;
  private static final long MAX_LATENESS = Duration.ofDays(1).toMillis();
  private static final Set<Utf8> STATES =
      Set.of(new Utf8("created"), new Utf8("paid"), new Utf8("shipped"), new Utf8("refunded"));
  private static final Utf8 REFUNDED = new Utf8("refunded");

  private final GenericDatumReader<GenericRecord> reader;
  private final Matcher orderId = Pattern.compile("^ord-[0-9]{9}$").matcher("");
  private ProcessorContext<byte[], byte[]> context;
  private BinaryDecoder decoder;
  private GenericRecord order;

  private OrderValidator(Schema schema) {
    reader = new GenericDatumReader<>(schema, schema, new GenericData().setFastReaderEnabled(true));
  }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    this.context = context;
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    String broken = brokenRule(record.value(), record.timestamp());
    if (broken != null) {
      record.headers().add("reason", broken.getBytes(StandardCharsets.UTF_8));
    }
    context.forward(record, broken == null ? "clean" : "dead");
  }

  private String brokenRule(byte[] value, long timestamp) {
    if (value == null || value.length < PREFIX_BYTES || value[0] != 0) return "framing";
    try {
      decoder = DecoderFactory.get().binaryDecoder(value, PREFIX_BYTES, value.length - PREFIX_BYTES, decoder);
      order = reader.read(order, decoder);
      if (!decoder.isEnd()) return "malformed";
    } catch (IOException | RuntimeException error) {
      return "malformed";
    }
    Object state = order.get("state");
    long gross = cents("gross");
    long refunds = cents("refunds");
    if (order.get("customer_id") == null) return "customer_id.required";
    if (!STATES.contains(state)) return "state.enum";
    if (!orderId.reset(order.get("order_id").toString()).matches()) return "order_id.pattern";
    if (gross < 0 || gross > MOST_CENTS) return "gross.range";
    if (refunds < 0) return "refunds.range";
    if (cents("amount") != gross - refunds) return "amount.expression";
    if (REFUNDED.equals(state) && refunds <= 0) return "a refund has a value";
    if (timestamp - (Long) order.get("occurred_at") > MAX_LATENESS) return "occurred_at.late";
    return null;
  }

  private long cents(String field) {
    ByteBuffer units = (ByteBuffer) order.get(field);
    return new BigInteger(units.array(), units.arrayOffset() + units.position(), units.remaining()).longValue();
  }

  public static void main(String[] arguments) throws IOException {
    Schema schema = new Schema.Parser().parse(new File(arguments[1]));
    Topology topology =
        new Topology()
            .addSource("raw", arguments[2])
            .addProcessor("rules", () -> new OrderValidator(schema), "raw")
            .addSink("clean", arguments[3], "rules")
            .addSink("dead", arguments[3] + ".dlq", "rules");
    Properties settings = new Properties();
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, arguments[0]);
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, arguments[4]);
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(StreamsConfig.producerPrefix("compression.type"), "lz4");
    settings.put(StreamsConfig.producerPrefix("batch.size"), 256 * 1024);
    KafkaStreams streams = new KafkaStreams(topology, settings);
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }
}
