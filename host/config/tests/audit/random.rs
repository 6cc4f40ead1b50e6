//! Random configurations, and small edits of them.

use std::collections::BTreeMap;

use fastrand::Rng;

pub const TOOLS: [&str; 3] = ["read_file", "write_file", "fetch_url"];
pub const AGENTS: [&str; 2] = ["a", "b"];

const PATHS: [&str; 7] = [".", "src", "src/core", "out", ".ssh", ".ssh/config", "../other"];
const RULES: [&str; 7] = [
    "*",
    "GET *",
    "*.example.test",
    "a.example.test",
    "GET a.example.test/api/*",
    "http://10.0.0.1",
    "POST http://db.internal",
];
const GIVEN: [&str; 4] = ["read_file", "write_file", "fetch_url", "call_sub_agent"];

/// Each value as TOML, by its dotted key.
#[derive(Clone)]
pub struct Settings(BTreeMap<String, String>);

/// What a key may be set to.
enum Choice {
    ListOf(&'static [&'static str]),
    OneOf(&'static [&'static str]),
}

/// Each key, with its values and the chance that it is set.
fn keys() -> Vec<(String, Choice, f64)> {
    use Choice::{ListOf, OneOf};
    let fixed = [
        ("hide", ListOf(&["*.txt", "core"]), 0.2),
        ("limits.max_depth", OneOf(&["0", "1", "2"]), 0.2),
        ("plugins.files.read_only", ListOf(&PATHS), 0.9),
        ("plugins.files.fs_write", ListOf(&PATHS), 0.9),
        ("plugins.files.safe_for_sub_agent", OneOf(&["true", "true", "['read_file']"]), 0.9),
        ("plugins.files.approve", ListOf(&["write_file", "delete_file"]), 0.2),
        ("plugins.files.tools.write_file.fs_write", ListOf(&PATHS), 0.2),
        ("plugins.web.network", ListOf(&RULES), 1.0),
        ("plugins.web.safe_for_sub_agent", OneOf(&["true"]), 0.9),
        ("plugins.web.approve", OneOf(&["true"]), 0.2),
        ("plugins.web.tools.fetch_url.network", ListOf(&RULES), 0.2),
    ];
    let mut keys = Vec::from(fixed.map(|(key, choice, chance)| (key.to_owned(), choice, chance)));
    for (agent, chance) in [("root", 0.15), (AGENTS[0], 0.6), (AGENTS[1], 0.6)] {
        for (key, words) in [
            ("tools", &GIVEN[..]),
            ("may_delegate", &TOOLS),
            ("read_only", &PATHS),
            ("fs_write", &PATHS),
            ("network", &RULES),
        ] {
            keys.push((format!("agents.{agent}.{key}"), ListOf(words), chance));
        }
    }
    keys
}

impl Settings {
    pub fn random(random: &mut Rng) -> Self {
        let mut settings = Self(BTreeMap::new());
        for (key, choice, chance) in keys() {
            if random.f64() < chance {
                settings.0.insert(key, choice.pick(random));
            }
        }
        settings
    }

    /// These settings with one key removed, replaced, or given one more entry.
    pub fn edited(&self, random: &mut Rng) -> Self {
        let (key, choice, _) = random.choice(keys()).unwrap();
        let mut settings = self.0.clone();
        let value = match (settings.remove(&key), &choice, random.u8(..4)) {
            (Some(_), _, 0) => return Self(settings),
            (Some(old), Choice::ListOf(words), 1 | 2) => {
                format!("[{:?}, {}", random.choice(*words).unwrap(), &old[1..])
            }
            _ => choice.pick(random),
        };
        settings.insert(key, value);
        Self(settings)
    }

    pub fn to_toml(&self) -> String {
        let always = "model.name = 'openai/m'\nplugins.files.timeout = '9s'\n\
            plugins.web.timeout = '9s'\nagents.a.description = ''\nagents.b.description = ''\n";
        let lines = self.0.iter().map(|(key, value)| format!("{key} = {value}\n"));
        always.to_owned() + &lines.collect::<String>()
    }
}

impl Choice {
    fn pick(&self, random: &mut Rng) -> String {
        match self {
            Self::OneOf(values) => random.choice(*values).unwrap().to_string(),
            Self::ListOf(words) => {
                let count = [0, 1, 1, 1, 2, 2][random.usize(..6)];
                format!("{:?}", random.choose_multiple(*words, count))
            }
        }
    }
}
