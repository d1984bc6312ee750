//! The secrets by which a runtime reaches its model, which a confined run keeps.

use std::fs;
use std::path::PathBuf;

use squadpost_local::runtime::Runtime;

use super::environment::Environment;

/// Names of variables, of which a `*` ends one for all that start so, and places.
type Keys = (&'static [&'static str], &'static [&'static str]);

const AWS: Keys = (&["AWS_*"], &["~/.aws", "$AWS_CONFIG_FILE"]);
const AZURE: Keys = (&["AZURE_*"], &["~/.azure"]);
const GOOGLE: Keys = (
    &["CLOUDSDK_*", "GOOGLE_APPLICATION_CREDENTIALS"],
    &["$CLOUDSDK_CONFIG", "$XDG_CONFIG_HOME/gcloud"],
);

/// No model is reached without them.
const PROXIES: [&str; 6] =
    ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "all_proxy", "http_proxy", "https_proxy"];

/// What is known of a runtime's ways to log in.
struct Ways {
    variables: &'static [&'static str],
    /// Each with a variable that chooses it, or a word by which the settings or arguments do.
    clouds: &'static [(&'static str, Keys)],
    settings: &'static [&'static str],
    /// In the settings, the next word after one of these names the variable that has a key.
    naming: &'static [&'static str],
}

fn ways(runtime: Runtime) -> Ways {
    match runtime {
        Runtime::Claude => Ways {
            variables: &[
                "ANTHROPIC_API_KEY",
                "ANTHROPIC_AUTH_TOKEN",
                "ANTHROPIC_BASE_URL",
                "ANTHROPIC_FOUNDRY_*",
                "CLAUDE_CODE_*",
            ],
            clouds: &[
                ("CLAUDE_CODE_USE_BEDROCK", AWS),
                ("CLAUDE_CODE_USE_FOUNDRY", AZURE),
                ("CLAUDE_CODE_USE_VERTEX", GOOGLE),
            ],
            settings: &["$CLAUDE_CONFIG_DIR/settings.json"],
            naming: &[],
        },
        Runtime::Codex => Ways {
            variables: &["CODEX_*", "OPENAI_API_KEY", "OPENAI_BASE_URL"],
            clouds: &[("amazon-bedrock", AWS)],
            settings: &["$CODEX_HOME/config.toml"],
            naming: &["env_key"],
        },
        Runtime::Gemini => Ways {
            variables: &["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
            clouds: &[("GOOGLE_GENAI_USE_VERTEXAI", GOOGLE), ("vertex-ai", GOOGLE)],
            settings: &["$GEMINI_CLI_HOME/.gemini/.env", "$GEMINI_CLI_HOME/.gemini/settings.json"],
            naming: &[],
        },
        Runtime::Opencode => Ways {
            variables: &[
                "ANTHROPIC_API_KEY",
                "AZURE_API_KEY",
                "CEREBRAS_API_KEY",
                "DEEPSEEK_API_KEY",
                "GEMINI_API_KEY",
                "GOOGLE_GENERATIVE_AI_API_KEY",
                "GROQ_API_KEY",
                "MISTRAL_API_KEY",
                "OPENAI_API_KEY",
                "OPENCODE_*",
                "OPENROUTER_API_KEY",
                "XAI_API_KEY",
            ],
            clouds: &[("amazon-bedrock", AWS), ("google-vertex", GOOGLE)],
            settings: &[
                "$OPENCODE_CONFIG",
                "$XDG_CONFIG_HOME/opencode/opencode.json",
                "$XDG_CONFIG_HOME/opencode/opencode.jsonc",
            ],
            naming: &["apiKey"],
        },
    }
}

#[derive(Debug, Default)]
pub(super) struct Login {
    variables: Vec<String>,
    pub(super) places: Vec<PathBuf>,
}

impl Login {
    /// Only the owner's own settings count: those in the folder may be an agent's work.
    pub(super) fn of(runtime: Runtime, arguments: &[String], environment: &Environment) -> Self {
        let ways = ways(runtime);
        let files = environment.places(ways.settings).flat_map(fs::read_to_string);
        let settings = Vec::from_iter(files.chain(arguments.iter().cloned())).join("\n");
        Self::by(&ways, &settings, environment)
    }

    fn by(ways: &Ways, settings: &str, environment: &Environment) -> Self {
        let is_comment = |line: &str| ["#", "//"].iter().any(|it| line.trim().starts_with(it));
        let words: Vec<_> = (settings.lines().filter(|line| !is_comment(line)))
            .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)))
            // opencode writes `{env:NAME}`.
            .filter(|word| !["", "env"].contains(word))
            .chain([""])
            .collect();
        let after =
            |key: &'static str| words.windows(2).filter(move |it| it[0] == key).map(|it| it[1]);
        let is_on = |value: &str| !["0", "false"].contains(&value);

        let mut variables = [ways.variables, &PROXIES].concat();
        variables.extend(ways.naming.iter().flat_map(|key| after(key)));
        let mut places = Vec::new();
        for &(switch, (names, patterns)) in ways.clouds {
            let set = environment.get(switch).and_then(|value| value.to_str());
            if set.into_iter().chain(after(switch)).any(is_on) {
                variables.extend(names);
                places.extend(environment.places(patterns));
            }
        }
        Self { variables: variables.into_iter().map(str::to_owned).collect(), places }
    }

    pub(super) fn needs(&self, variable: &str) -> bool {
        self.variables.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => variable.starts_with(start),
            None => variable == name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(runtime: Runtime, bedrock: &str, settings: &str, expected: &[&str]) {
        let own = [("CLAUDE_CODE_USE_BEDROCK".into(), bedrock.into())].into();
        let login = Login::by(&ways(runtime), settings, &Environment::with(&own));
        let all =
            ["ANTHROPIC_API_KEY", "ANTHROPIC_ADMIN_KEY", "AWS_SESSION_TOKEN", "MY_KEY", "PAT"];
        assert_eq!(Vec::from_iter(all.into_iter().filter(|it| login.needs(it))), expected);
        let reads_aws = login.places.iter().any(|place| place.ends_with(".aws"));
        assert_eq!(reads_aws, expected.contains(&"AWS_SESSION_TOKEN"));
    }

    #[test]
    fn a_cloud_is_a_login_only_where_it_is_chosen() {
        let (own, cloud) = (&["ANTHROPIC_API_KEY"], &["ANTHROPIC_API_KEY", "AWS_SESSION_TOKEN"]);
        check(Runtime::Claude, "", "", own);
        check(Runtime::Claude, "0", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "false"}}"#, own);
        check(Runtime::Claude, "1", "", cloud);
        check(Runtime::Claude, "", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#, cloud);
        check(Runtime::Opencode, "", "--model\namazon-bedrock/some-model", cloud);
        check(Runtime::Codex, "1", "# model_provider = 'amazon-bedrock'", &[]);
    }

    #[test]
    fn a_providers_variable_is_found_in_the_settings_and_a_tools_is_not() {
        check(Runtime::Codex, "", "env_key = 'MY_KEY'\nbearer_token_env_var = 'PAT'", &["MY_KEY"]);
        let settings = r#"{"options": {"apiKey": "{env:MY_KEY}"}, "mcp": {"a": "{env:PAT}"}}"#;
        check(Runtime::Opencode, "", settings, &["ANTHROPIC_API_KEY", "MY_KEY"]);
    }
}
