import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import java.io.File;
import java.util.*;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.connect.storage.Converter;

/** Gives values to a registry's own serializer or converter, and writes down the records that it makes. */
public class Serialize {
    static final ObjectMapper JSON = new ObjectMapper();

    @SuppressWarnings("unchecked")
    public static void main(String[] files) throws Exception {
        List<Object> results = new ArrayList<>();
        for (JsonNode job : JSON.readTree(new File(files[0]))) {
            Object tool = create(job.get("class").asText());
            Map<String, Object> config = JSON.convertValue(job.get("config"), Map.class);
            String topic = job.get("topic").asText();
            boolean isKey = job.path("key").asBoolean();
            if (tool instanceof Converter converter) converter.configure(config, isKey);
            else ((Serializer<Object>) tool).configure(config, isKey);
            List<Object> records = new ArrayList<>();
            for (JsonNode value : job.get("values")) {
                Headers headers = new RecordHeaders();
                byte[] data = tool instanceof Converter converter
                        ? convert(converter, topic, headers, value)
                        : ((Serializer<Object>) tool).serialize(topic, headers, datum(job, value));
                List<Object> listed = new ArrayList<>();
                headers.forEach(header -> listed.add(List.of(header.key(), header.value())));
                records.add(List.of(data, listed));
            }
            results.add(records);
        }
        JSON.writeValue(new File(files[1]), results);
        System.exit(0);
    }

    static Object create(String name) throws Exception {
        return Class.forName(name).getConstructor().newInstance();
    }

    static byte[] convert(Converter converter, String topic, Headers headers, JsonNode value) throws Exception {
        Converter source = (Converter) create("org.apache.kafka.connect.json.JsonConverter");
        source.configure(Map.of(), false);
        var row = source.toConnectData(topic, JSON.writeValueAsBytes(value));
        return converter.fromConnectData(topic, headers, row.schema(), row.value());
    }

    static Object datum(JsonNode job, JsonNode value) throws Exception {
        String schema = job.path("schema").asText();
        switch (job.get("datum").asText()) {
            case "avro":
                Schema parsed = new Schema.Parser().parse(schema);
                return new GenericDatumReader<>(parsed).read(null, DecoderFactory.get().jsonDecoder(parsed, value.toString()));
            case "protobuf":
                return DynamicMessage.parseFrom(message(schema, job.get("message").asText()), value.binaryValue());
            case "glue-json":
                Object builder = Class.forName("com.amazonaws.services.schemaregistry.serializers.json.JsonDataWithSchema")
                        .getMethod("builder", String.class, String.class)
                        .invoke(null, schema, value.toString());
                return builder.getClass().getMethod("build").invoke(builder);
            default:
                return JSON.convertValue(value, Map.class);
        }
    }

    static Descriptor message(String descriptors, String path) throws Exception {
        Map<String, FileDescriptor> built = new HashMap<>();
        FileDescriptor last = null;
        for (var file : FileDescriptorSet.parseFrom(Base64.getDecoder().decode(descriptors)).getFileList()) {
            var imports = file.getDependencyList().stream().map(built::get).toArray(FileDescriptor[]::new);
            built.put(file.getName(), last = FileDescriptor.buildFrom(file, imports));
        }
        Descriptor found = null;
        for (String name : path.split("\\."))
            found = found == null ? last.findMessageTypeByName(name) : found.findNestedTypeByName(name);
        return found;
    }
}
