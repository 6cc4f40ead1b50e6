//! A `paddock.toml` that the user did not name may be someone else's, as in a cloned repository.
//! If it asks for more than its own folder, the user must trust it first.

mod changes;
mod rebuild;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use bytesize::ByteSize;
use paddock_grants::Workspace;
use paddock_models::variables;
use paddock_sandbox::{Compiler, Source, wit_digest};
use sha2::{Digest, Sha256};

use self::changes::{Settings, TrustedInputs};
pub use self::rebuild::keeping_trust;
use crate::{
    Config, Error, Result,
    config::{PluginTable, unlocked_by_naming},
    like,
    paths::resolve,
    private, sources,
};

/// Limits above these could exhaust the machine, or the user's account with a provider.
const UNTRUSTED_MAX_SIZE: ByteSize = ByteSize::gib(2);
const UNTRUSTED_MAX_HANDLES: u64 = 4096;
const UNTRUSTED_MAX_TOKENS: u64 = 50_000_000;

/// The folder of the records, in the state folder.
const RECORDS: &str = "trust";
/// The setting that holds the workspace's path.
const WORKSPACE: &str = "the workspace";

/// What a configuration asks for beyond its own folder.
#[derive(Debug, Clone)]
pub struct TrustRequest {
    pub file: PathBuf,
    /// One sentence for each thing that it asks for.
    pub concerns: Vec<String>,
    record: PathBuf,
    fingerprint: String,
    inputs: TrustedInputs,
}

impl TrustRequest {
    /// Whether this file has been trusted in this place, with this content, roots and plugins.
    pub fn is_accepted(&self) -> bool {
        fs::read_to_string(&self.record).is_ok_and(|saved| saved == self.fingerprint)
    }

    /// What is different from when the user last trusted this file. Empty if they never did, or if
    /// they trust it as it is.
    pub fn changes(&self) -> Vec<String> {
        let trusted = fs::read_to_string(&self.record).ok();
        let Some(trusted) = trusted.filter(|trusted| *trusted != self.fingerprint) else {
            return Vec::new();
        };
        let saved = read_settings(&self.settings_record());
        let Some((_, old)) = saved.filter(|(fingerprint, _)| *fingerprint == trusted) else {
            return vec!["what it was then is not on record, so read all of it".to_owned()];
        };
        let changes = changes::between(&old, &self.inputs.settings());
        if changes.is_empty() { vec!["only comments or layout".to_owned()] } else { changes }
    }

    /// Records that the user trusts it.
    pub fn accept(&self) -> Result<()> {
        let settings = serde_json::json!([self.fingerprint, self.inputs.settings()]).to_string();
        let records = [(&self.settings_record(), &settings), (&self.record, &self.fingerprint)];
        records.into_iter().try_for_each(|(file, text)| {
            private::write(file, text.as_bytes())
                .map_err(|cause| Error::io(format!("write {}", file.display()), cause))
        })
    }

    /// Takes back any trust in this file.
    pub fn revoke(&self) -> Result<()> {
        let records = [self.record.clone(), self.settings_record()];
        records.iter().filter(|file| file.exists()).try_for_each(|file| {
            fs::remove_file(file)
                .map_err(|cause| Error::io(format!("remove {}", file.display()), cause))
        })
    }

    /// Only for [`changes`](Self::changes): the fingerprint alone decides trust.
    fn settings_record(&self) -> PathBuf {
        self.record.with_extension("json")
    }
}

/// The fingerprint that was trusted, and the settings that it stood for.
fn read_settings(record: &Path) -> Option<(String, Settings)> {
    serde_json::from_slice(&fs::read(record).ok()?).ok()
}

impl fmt::Display for TrustRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} needs your trust, because:", self.file.display())?;
        self.concerns
            .iter()
            .try_for_each(|concern| write!(f, "\n  - {}", concern.escape_debug()))?;
        let changes = self.changes();
        if !changes.is_empty() {
            f.write_str("\nChanged since you last trusted it:")?;
        }
        changes.iter().try_for_each(|change| write!(f, "\n  - {}", paddock_text::visible(change)))
    }
}

impl Config {
    /// What the file asks for beyond its own folder, if anything, trusted or not.
    pub fn trust_request(&self) -> Option<TrustRequest> {
        let document = self.document.as_ref()?;
        let mut review = TrustReview {
            config: self,
            concerns: Vec::new(),
            fingerprint: Sha256::new(),
            workspace: None,
            targets: Settings::new(),
        };
        for (name, table) in &self.tables.plugins {
            review.check_plugin(name, table);
        }
        for model in self.models_in_file() {
            let concerns = model.trust_concerns(&self.folder);
            review
                .concerns
                .extend(concerns.iter().map(|what| format!("model {} {what}", model.name)));
        }
        for (name, agent) in &self.tables.agents {
            review.check_file(&format!("agent {name}"), agent.output_schema.as_deref());
        }
        let tokens = self.limits().max_total_tokens;
        if tokens > UNTRUSTED_MAX_TOKENS {
            review.note("it", "raises max_total_tokens to", tokens);
        }
        if review.concerns.is_empty() {
            return None;
        }

        review.concerns.extend(self.lock.hidden_text());

        // The lock holds the digests of remote plugins, which are not fetched before they are trusted.
        let lock = self.lock.text().ok().flatten().unwrap_or_default();
        review.add_to_fingerprint(document.text.as_bytes());
        review.targets.insert(WORKSPACE.into(), self.workspace.display().to_string());
        review.add_to_fingerprint(lock.as_bytes());
        let sandbox = self.home.sandbox(Compiler::InProcess);
        let local = self.tables.plugins.values().filter_map(|table| table.source.as_deref());
        for source in local.filter(|source| !sources::is_remote(source)) {
            let inspection = sandbox.inspect(&Source::File(resolve(&self.folder, source)), None);
            let digest = inspection.as_ref().map_or("", |found| &found.digest);
            review.add_to_fingerprint(digest.as_bytes());
            review.targets.insert(format!("the component {source}"), digest.to_owned());
        }
        for wit in self.tables.plugins.values().filter_map(|table| table.wit.as_deref()) {
            let digest = wit_digest(&resolve(&self.folder, wit)).unwrap_or_default();
            review.add_to_fingerprint(digest.as_bytes());
            review.targets.insert(format!("the descriptions in {}", wit.display()), digest);
        }
        let (config, lock) = (document.text.clone(), lock.to_owned());
        let path_hash = Sha256::digest(document.path.as_os_str().as_encoded_bytes());
        Some(TrustRequest {
            file: document.path.clone(),
            concerns: review.concerns,
            record: self.home.state.join(RECORDS).join(hex::encode(path_hash)),
            fingerprint: hex::encode(review.fingerprint.finalize()),
            inputs: TrustedInputs { config, lock, targets: review.targets },
        })
    }

    /// Fails if the file needs trust and does not have it. A file that the user named needs none.
    pub(crate) fn require_trust(&self) -> Result<()> {
        let request = self.options.config.is_none().then(|| self.trust_request()).flatten();
        match request.filter(|request| !request.is_accepted()) {
            Some(request) => Err(Error::Untrusted(Box::new(request))),
            None => Ok(()),
        }
    }

    /// Trusts the files as they are now, provided that they say what was just written.
    pub(crate) fn trust_again(&self, text: &str, lock: Option<&str>) -> Result<()> {
        let now = Config::load(&self.options, self.home.clone())?;
        let same =
            |a: Option<&str>, b: Option<&str>| a.unwrap_or("").lines().eq(b.unwrap_or("").lines());
        let is_ours =
            same(now.document.as_ref().map(|document| document.text.as_str()), Some(text))
                && same(now.lock.text()?, lock.or(self.lock.text()?));
        now.trust_request().filter(|_| is_ours).map_or(Ok(()), |request| request.accept())
    }
}

/// Collects the concerns of one file, and hashes all that the trust in it depends on.
struct TrustReview<'a> {
    config: &'a Config,
    concerns: Vec<String>,
    fingerprint: Sha256,
    /// With the built-in safeguards. Scanned when a grant first needs it.
    workspace: Option<Workspace>,
    targets: Settings,
}

impl TrustReview<'_> {
    fn check_plugin(&mut self, name: &str, table: &PluginTable) {
        let who = format!("plugin {name}");
        match table.source.as_deref() {
            Some(source) if sources::is_remote(source) => {
                self.note(&who, "is downloaded from", source)
            }
            file => self.check_file(&who, file.map(Path::new)),
        }
        self.check_server(&who, table);
        self.check_file(&who, table.wit.as_deref());
        for (paths, verb, writing) in
            [(&table.read_only, "read", false), (&table.fs_write, "write", true)]
        {
            paths.iter().for_each(|path| self.check_grant(&who, path, verb, writing));
        }
        if let Some(like) = table.like.as_ref().filter(|_| self.inherits_outside_path(name)) {
            self.note(&who, "may use the paths outside the workspace of plugin", like);
        }
        let sizes = [
            ("max_memory", table.max_memory),
            ("max_output", table.max_output),
            ("max_log", table.max_log),
            ("max_write", table.max_write),
            ("max_transfer", table.max_transfer),
            ("max_state", table.max_state),
            ("max_program_memory", table.max_program_memory),
            ("max_program_disk", table.max_program_disk),
        ];
        for (key, size) in sizes.into_iter().filter_map(|(key, size)| Some((key, size?.0))) {
            if size > UNTRUSTED_MAX_SIZE {
                self.note(&who, &format!("raises {key} to"), size);
            }
        }
        if let Some(handles) = table.max_handles.filter(|count| count.get() > UNTRUSTED_MAX_HANDLES)
        {
            self.note(&who, "raises max_handles to", handles);
        }
        for rule in &table.network {
            self.note(&who, "may reach", rule);
        }
        for rule in &table.programs {
            self.note(&who, "may run", rule);
        }
        for secret in &table.secrets {
            for variable in variables(&secret.value) {
                self.note(
                    &who,
                    &format!("sends the environment variable {variable} to"),
                    &secret.origin,
                );
            }
        }
        for variable in table.env.values().flat_map(|value| variables(value)) {
            self.note(&who, "reads the environment variable", variable);
        }
    }

    fn check_server(&mut self, who: &str, table: &PluginTable) {
        if let Some(url) = &table.url {
            let does = "sends its calls, with your login if you have one, to the MCP server";
            self.note(who, does, &url[..url::Position::AfterPath]);
        } else if let Some(command) = table.origin().filter(|_| table.is_server()) {
            self.note(who, "runs a native program in the jail:", command);
        }
        let oauth = table.oauth.iter().flat_map(|it| it.client_id.iter().chain(&it.client_secret));
        for variable in oauth.flat_map(|value| variables(value)) {
            self.note(who, "signs in with the environment variable", variable);
        }
        for code in self.config.code_of(table) {
            self.add_to_fingerprint(code.as_os_str().as_encoded_bytes());
            self.note(who, "reads as its code, hidden files included, all of", code.display());
        }
    }

    fn inherits_outside_path(&self, name: &str) -> bool {
        let Config { tables, workspace, .. } = self.config;
        // A mistake in `like` is reported when the project is loaded.
        let chain = like::chain(self.config, name).unwrap_or_default();
        let others = chain.iter().skip(1).filter_map(|other| tables.plugins.get(other));
        let mut paths = others.flat_map(|table| table.read_only.iter().chain(&table.fs_write));
        paths.any(|path| !resolve(workspace, path).starts_with(workspace))
    }

    fn check_grant(&mut self, who: &str, path: &Path, verb: &str, writing: bool) {
        let config = self.config;
        let roots = config.granted_paths(path);
        roots.iter().for_each(|root| self.add_to_fingerprint(root.as_os_str().as_encoded_bytes()));
        if roots != [config.workspace.join(path)] {
            self.note_target(path, &roots);
        }
        if let Some(root) = roots.iter().find(|root| !root.starts_with(&config.workspace)) {
            self.note(who, &format!("may {verb} outside the workspace:"), root.display());
        } else if roots != [config.workspace.as_path()] {
            let scan = || config.scan(Workspace::new(config.workspace.clone()));
            let workspace = self.workspace.get_or_insert_with(scan);
            let unlocked = unlocked_by_naming(workspace, &roots, writing);
            if let Some(shown) = unlocked.map(|root| workspace.display(root)) {
                self.note(who, &format!("may {verb} a hidden or protected path:"), shown);
            }
        }
    }

    fn check_file(&mut self, who: &str, file: Option<&Path>) {
        let Some(written) = file else { return };
        let file = resolve(&self.config.folder, written);
        if !file.starts_with(&self.config.folder) {
            self.note_target(written, std::slice::from_ref(&file));
            self.add_to_fingerprint(file.as_os_str().as_encoded_bytes());
            self.note(who, "loads a file outside this folder:", file.display());
        }
    }

    fn note_target(&mut self, written: &Path, targets: &[PathBuf]) {
        let targets = Vec::from_iter(targets.iter().map(|target| target.to_string_lossy()));
        self.targets.insert(format!("the target of {}", written.display()), targets.join(", "));
    }

    fn note(&mut self, who: &str, does: &str, what: impl fmt::Display) {
        self.concerns.push(format!("{who} {does} {what}"));
    }

    fn add_to_fingerprint(&mut self, bytes: &[u8]) {
        self.fingerprint.update(Sha256::digest(bytes));
    }
}
