//! The names that are hidden by default. All names here are in lower case.
//!
//! These run for every component of every path, so the lists are `match` expressions: the compiler
//! turns them into a few comparisons, and nothing is built at start-up.

/// Whether the file or folder `name`, in a folder called `parent`, usually holds credentials.
pub(super) fn is_secret(parent: &str, name: &str) -> bool {
    // Vim keeps the text of `id_rsa` in `.id_rsa.swp`.
    let swapped = name.strip_prefix('.').and_then(|name| name.strip_suffix(".swp"));
    if swapped.is_some_and(|original| is_secret(parent, original)) {
        return true;
    }
    let (name, stem, extension) = split_original(name);
    let is_listed =
        if name.starts_with('.') { is_secret_dot_name(name) } else { is_secret_plain_name(name) };
    is_listed || is_secret_by_extension(parent, stem, extension) || children(parent).contains(&name)
}

/// The names that are secret only in a folder called `parent`.
#[rustfmt::skip]
pub(super) fn children(parent: &str) -> &'static [&'static str] {
    match parent {
        ".config" => &[
            "age", "argocd", "configstore", "containers", "doctl", "gcloud", "gh", "github-copilot",
            "glab-cli", "hcloud", "helm", "hub", "netlify", "ngrok", "op", "rclone", "sops",
            "stripe", "chromium", "google-chrome", "bravesoftware",
        ],
        ".cargo" | ".gem" => &["credentials"],
        ".bundle" => &["config"],
        ".docker" => &["config.json"],
        ".m2" => &["settings.xml", "settings-security.xml"],
        ".gradle" => &["gradle.properties"],
        ".nuget" => &["nuget"],
        ".codex" | ".composer" | "composer" | "opencode" => &["auth.json"],
        "pypoetry" => &["auth.toml"],
        ".huggingface" | "huggingface" => &["token", "stored_tokens"],
        ".vscode" => &["sftp.json", "ftp-sync.json"],
        ".idea" => &["webservers.xml", "datasources.local.xml"],
        ".subversion" => &["auth"],
        ".jj" => &["repo"],
        ".dvc" => &["cache", "config.local"],
        "etc" => &["shadow", "shadow-", "gshadow", "gshadow-"],
        _ => &[],
    }
}

/// Whether `name`, anywhere in Git's own folder, holds credentials or the content of files. The
/// content is hidden since it includes every secret that was ever committed or staged.
#[rustfmt::skip]
pub(super) fn is_secret_in_git(name: &str) -> bool {
    matches!(name,
        "config" | "config.worktree" | "credentials" | "git-crypt"
        | "objects" | "lfs" | "annex" | "lost-found" | "rr-cache"
        // Diffs.
        | "rebase-apply" | "patch" | "commit_editmsg" | "add_edit.patch" | "addp-hunk-edit.diff"
    )
}

/// Whether `name` is a secret if it names a data file. Folders of source code and scripts have
/// such names too, so the name alone hides nothing.
pub fn is_secret_if_data_file(name: &str) -> bool {
    if name.contains('.') {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let is_ssh_key = ["_rsa", "_dsa", "_ecdsa", "_ed25519"].iter().any(|end| name.ends_with(end));
    is_ssh_key || names_a_secret(&name) || last_word(&name) == "kubeconfig"
}

#[rustfmt::skip]
fn is_secret_dot_name(name: &str) -> bool {
    let is_env = name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_']))
        || name.starts_with(".envrc.")
        || name.starts_with(".dev.vars");
    is_env && !is_example(name) && !name.ends_with(".d.ts")
        || name.ends_with("_history")
        || matches!(name,
            // Environment variables
            ".env" | ".envrc" | ".flaskenv" | ".renviron" | ".secret" | ".secrets" | ".credentials"
            // Keys and password stores
            | ".ssh" | ".gnupg" | ".password-store" | ".pki" | ".mozilla" | ".thunderbird"
            // Clouds and hosting
            | ".aws" | ".azure" | ".kube" | ".oci" | ".aliyun" | ".gsutil" | ".boto" | ".s3cfg"
            | ".passwd-s3fs" | ".terraform.d" | ".terraformrc" | ".pulumi" | ".vault-token"
            | ".vault_pass" | ".vault-pass" | ".vault_password" | ".databrickscfg" | ".snowsql"
            | ".dbt" | ".cloudflared" | ".fly" | ".doppler" | ".sentryclirc" | ".kaggle"
            | ".wakatime.cfg"
            // Package registries
            | ".npmrc" | ".pypirc" | ".dockercfg" | ".dockerconfigjson"
            // Logins to servers and databases
            | ".netrc" | ".authinfo" | ".git-credentials" | ".htpasswd" | ".htdigest" | ".pgpass"
            | ".pg_service.conf" | ".my.cnf" | ".mylogin.cnf" | ".erlang.cookie" | ".smbcredentials"
            | ".msmtprc" | ".fetchmailrc" | ".ftpconfig" | ".remote-sync.json"
            // Other agents
            | ".claude.json" | ".mcp-auth"
            // Shell history, besides `.*_history`
            | ".histfile" | ".zhistory" | ".rhistory"
            // Version control other than Git, with its history
            | ".hg" | ".sl" | ".svn" | ".bzr" | ".pijul" | ".fslckout"
        )
}

#[rustfmt::skip]
fn is_secret_plain_name(name: &str) -> bool {
    let is_ssh_key = name.starts_with("id_") && !name.trim_end_matches(".txt").contains('.')
        && ["rsa", "dsa", "ecdsa", "ed25519"].iter().any(|kind| name[3..].starts_with(kind));
    is_ssh_key
        || name.starts_with("ssh_host_") && name.ends_with("_key")
        || matches!(name,
            "_netrc" | "pgpass.conf" | "rclone.conf" | "terraform.rc" | "credentials.tfrc.json"
            | "kaggle.json" | "local.settings.json" | "key.properties" | "keystore.properties"
            | "wp-config.php" | "sftp-config.json" | "sitemanager.xml" | "recentservers.xml"
            | "logins.json" | "key3.db" | "key4.db" | "cookies.sqlite" | "cookies.txt"
            | "credentials.db" | "access_tokens.db" | "token.pickle" | "secring.gpg" | "wallet.dat"
            | "kubeconfig.yaml" | "kubeconfig.yml" | "acme.json" | "fish_history"
            | "_darcs" | "_fossil_"
        )
}

#[rustfmt::skip]
fn is_secret_by_extension(parent: &str, stem: &str, extension: &str) -> bool {
    match extension {
        // Private keys, and stores of keys and passwords
        "p8" | "p12" | "pfx" | "pkcs8" | "pkcs12" | "pk8" | "ppk" | "pvk" | "jks" | "jceks" | "bks"
        | "keystore" | "keytab" | "keyring" | "keychain" | "keychain-db" | "kdb" | "kdbx" | "psafe3"
        | "kwallet" | "agilekeychain" | "opvault" | "1pux" | "1pif"
        // Settings with a login in them
        | "ovpn" | "kubeconfig" | "htpasswd" | "publishsettings" | "tfstate" | "tfvars"
        // Fossil's history
        | "fossil" => true,
        "env" => !is_example(stem),
        "local" | "dev" | "development" | "staging" | "prod" | "production" => last_word(stem) == "env",
        "key" => !is_public_key(stem),
        "pem" => !is_public_key(stem) && !is_certificate(stem),
        "asc" | "gpg" | "der" | "jwk" => says_private(stem),
        "pass" => last_word(stem) == "vault",
        "txt" => names_a_secret(stem),
        "csv" => matches!(last_word(stem), "credentials" | "accesskeys" | "passwords" | "rootkey"),
        // A Helm template or a workflow only refers to secrets.
        "yaml" | "yml" if matches!(parent, "templates" | "workflows") => false,
        // Android's screens and icons, such as `res/layout/activity_credentials.xml`.
        "xml" if matches!(words(parent).next(), Some("layout" | "drawable")) => false,
        "json" => is_secret_settings(stem) || is_secret_json(stem),
        "yaml" | "yml" | "toml" | "ini" | "cfg" | "conf" | "properties" | "xml" => {
            is_secret_settings(stem)
        }
        _ => false,
    }
}

/// Matches `secrets`, `secrets.prod`, `app_secrets` and `aws-credentials`. It leaves out
/// `external-secrets` and the like, which are Kubernetes manifests with no secret in them.
fn is_secret_settings(stem: &str) -> bool {
    let last = last_word(stem);
    let first = stem.split('.').next().unwrap_or(stem);
    match last {
        _ if is_example(stem) || last == "schema" => false,
        "credentials" | "creds" => true,
        "secret" | "secrets" => !stem.trim_end_matches(last).ends_with('-'),
        _ => matches!(first, "secret" | "secrets" | "credentials"),
    }
}

/// The names that cloud consoles and OAuth libraries give to keys and tokens.
fn is_secret_json(stem: &str) -> bool {
    let endings = [
        "service-account",
        "service_account",
        "serviceaccount",
        "accountkey",
        "-key",
        "_key",
        ".tfvars",
    ];
    matches!(stem, "token" | "keyfile" | "accesstokens" | "msal_token_cache")
        || stem.starts_with("client_secret") && !is_example(stem)
        || stem.contains("-adminsdk-")
        || endings.iter().any(|ending| stem.ends_with(ending)) && !is_public_key(stem)
}

/// For the name of a file that holds one value, such as `db_password` or `api-key`.
fn names_a_secret(stem: &str) -> bool {
    match last_word(stem) {
        // The text of an email, such as `reset_password.txt`.
        "password" if matches!(words(stem).next(), Some("reset" | "forgot" | "change")) => false,
        "password" | "passwords" | "secrets" | "credentials" | "token" | "apikey" => true,
        // Alone, the word names an example more often than a credential.
        "secret" => stem != "secret",
        "key" | "keys" => says_private(stem) || words(stem).any(|word| word == "api"),
        "pass" => words(stem).any(|word| word == "vault"),
        _ => false,
    }
}

fn is_example(name: &str) -> bool {
    matches!(last_word(name), "example" | "sample" | "template" | "dist")
}

fn says_private(stem: &str) -> bool {
    stem.contains("secret")
        || words(stem).any(|word| matches!(word, "priv" | "private" | "privkey" | "privatekey"))
}

fn is_public_key(stem: &str) -> bool {
    !says_private(stem)
        && words(stem).any(|word| matches!(word, "pub" | "public" | "pubkey" | "publickey"))
}

#[rustfmt::skip]
fn is_certificate(stem: &str) -> bool {
    !says_private(stem) && !stem.contains("key") && words(stem).any(|word| matches!(word,
        "cert" | "certs" | "certificate" | "certificates" | "crt" | "ca" | "cacert" | "cacerts"
        | "rootca" | "roots" | "bundle" | "cabundle" | "chain" | "fullchain" | "truststore"
        | "crl" | "csr" | "dhparam" | "dhparams"
    ))
}

/// The name without what marks it as a backup or a copy, and the stem and extension of that.
fn split_original(mut name: &str) -> (&str, &str, &str) {
    loop {
        name = without_copy_mark(name.trim_end_matches('~').trim_matches('#'));
        let Some(dot) = name.bytes().rposition(|byte| byte == b'.') else {
            return (name, name, "");
        };
        match (&name[..dot], &name[dot + 1..]) {
            (stem, "bak" | "backup" | "old" | "orig" | "save" | "swp" | "swo") => name = stem,
            (stem, extension) if is_number(extension) => name = stem,
            (stem, extension) => return (name, without_copy_mark(stem), extension),
        }
    }
}

/// Browsers and file managers name copies `NAME (1)`, `NAME(1)`, `NAME copy 2` and `NAME - Copy`.
fn without_copy_mark(mut name: &str) -> &str {
    while let Some((start, mark)) = name.rsplit_once([' ', '(']) {
        let mark = mark.trim_end_matches(')');
        if !matches!(mark, "" | "-" | "copy") && !is_number(mark) {
            break;
        }
        name = start;
    }
    name
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn words(stem: &str) -> impl DoubleEndedIterator<Item = &str> {
    stem.split(['.', '-', '_', ' '])
}

fn last_word(stem: &str) -> &str {
    words(stem).next_back().unwrap_or(stem)
}
