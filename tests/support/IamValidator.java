import java.io.IOException;
import java.net.URL;
import java.util.*;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;

/** Lets the test's own server judge each token, as MSK lets IAM. It answers "PRINCIPAL END_IN_MS". */
public class IamValidator implements AuthenticateCallbackHandler {
    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

    public void close() {}

    public void handle(Callback[] callbacks) {
        for (Callback each : callbacks) {
            if (!(each instanceof OAuthBearerValidatorCallback callback)) continue;
            try (var answer = new URL(System.getProperty("iam.url") + callback.tokenValue()).openStream()) {
                String[] words = new String(answer.readAllBytes()).split(" ");
                callback.token(new BasicOAuthBearerToken(callback.tokenValue(), Set.of(), Long.parseLong(words[1]), words[0], null));
            } catch (IOException refused) {
                callback.error("invalid_token", null, null);
            }
        }
    }
}
