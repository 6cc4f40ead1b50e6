//! The built-in names, and what links pass on to their targets.

use std::path::Path;

use paddock_grants::{
    Access::{self, Read, Write},
    LinkTargets, is_secret_if_data_file,
};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::*;

const HIDDEN: &str = "
    id_rsa keys/id_ed25519 id_ecdsa_sk id_rsa_work id_rsa.bak ssh_host_rsa_key server.pem key.pem
    privkey.pem ca-key.pem private-cert.pem tls.key config/master.key server.key.old a.p12 a.pfx
    AuthKey_1.p8 a.ppk release.jks debug.keystore vault.kdbx office.ovpn krb5.keytab private.asc
    prod.env .env.production .env-local .env~ .env.swp app.env.local .flaskenv .dev.vars
    .kube/config admin.kubeconfig .docker/config.json .azure/token .config/gcloud/a .config/gh/hosts.yml
    terraform.tfstate terraform.tfstate.backup terraform.tfstate.17.backup prod.tfvars a.tfvars.json
    .terraformrc .vault-token .pgpass .my.cnf .htpasswd _netrc .s3cfg .boto .bash_history
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml
    .gradle/gradle.properties .claude/.credentials.json .claude.json .codex/auth.json
    .gemini/oauth_creds.json .cache/huggingface/token .vscode/sftp.json credentials.json
    application_default_credentials.json client_secret_1.apps.googleusercontent.com.json
    service-account.json serviceAccountKey.json app-firebase-adminsdk-x-1.json token.json
    config/secrets.yml secrets.prod.yaml .streamlit/secrets.toml secret.yaml db_password.txt
    api-key.txt me_accessKeys.csv wp-config.php local.settings.json .envrc.local env.local #.env#
    .id_rsa.swp id_rsa.1 id_rsa.txt prod.env.1 server.key.20240101 vault.pass .wakatime.cfg";

const HISTORY: &str = "
    .git/objects .git/objects/ab/cdef .git/objects/pack/pack-1.pack .git/lfs/objects/ab/cd/ef
    .git/modules/lib/objects/ab/cd .git/modules/a/modules/b/lfs/tmp/x .git/annex/objects/x
    .git/worktrees/w/config.worktree .git/rr-cache/ab/preimage .git/rebase-merge/patch
    .git/git-crypt/keys/default vendor/lib/.git/objects/ab mirror.git/objects/pack/p.pack
    .hg/store/data/x .svn/pristine/ab .bzr/repository .jj/repo/store .sl/store _darcs/patches
    .pijul/changes project.fossil .dvc/cache/ab";

const PROTECTED: &str = "
    AGENTS.md a/b/AGENTS.md AGENTS.override.md CLAUDE.md a/CLAUDE.local.md GEMINI.md .cursorrules
    .cursor/mcp.json .cursor/rules/a.mdc .codex/config.toml .gemini/settings.json .clinerules/a
    .agents/skills/a/SKILL.md .github/copilot-instructions.md .github/instructions/a.md opencode.json
    .aider.conf.yml .cursorignore .idea/workspace.xml .zed/tasks.json a.code-workspace .nvim.lua
    .devcontainer/devcontainer.json .pre-commit-config.yaml lefthook.yml .githooks/pre-push
    .lintstagedrc.json .gitmodules .gitlab-ci.yml ci/test.gitlab-ci.yml .github/actions/a/action.yml
    .circleci/config.yml Jenkinsfile azure-pipelines.yml .forgejo/workflows/a.yml .travis.yml
    .bashrc mise.toml .yarnrc.yml .mvn/extensions.xml .git/HEAD .jj/working_copy
    Jenkinsfile.release mise.dev.toml mise/config.toml .mise.toml .drone.yaml .gitpod.Dockerfile
    .taskcluster.yml .pnpmfile.mjs .pi/settings.json";

const ORDINARY: &str = "
    credentials.py secrets.rs secret.go token.ts keys/mod.rs src/credentials/aws.go secrets/lib.rs
    kubeconfig/load.go id_rsa.pub id_rsa.py id_generator keystore/mod.rs KeyStore.java tokens.json
    tokenizer.json password.html locales/en/password.json keys.json hotkeys.txt requirements.txt
    cacert.pem ca-bundle.pem fullchain.pem cert.pem rootCA.pem server.crt public.key pubkey.pem
    public_key.json KEYS.asc .env.example .env.local.example prod.env.example example.env env.py
    vite.env.ts secrets.example.yml credentials.schema.json terraform.tfvars.example main.tf
    chart/templates/secrets.yaml external-secrets.yaml service-account.yaml .docker/Dockerfile
    config.json settings.xml gradle.properties auth.json src/objects/a.rs checkout.git/src/config
    Makefile package.json Cargo.toml README.md .gitignore .editorconfig .github/ISSUE_TEMPLATE/a.md
    agents.py src/agents/mod.rs workflows/a.yml hooks/use_thing.ts docs/lefthook.md .env.sample
    .env.template .env.dist .env.d.ts .envrc.example res/layout/activity_credentials.xml
    res/drawable-v24/ic_secret.xml email/reset_password.txt src/Jenkinsfile.java git-credentials.1";

/// The paths in `list` for which a grant of the whole workspace does not give `expected`, as
/// whether it may read and whether it may write.
fn exceptions(list: &'static str, expected: [bool; 2]) -> Vec<&'static str> {
    let grant = call(plugin(&[], &["."], &[]));
    let allowed = |path| [Read, Write].map(|access| grant.allows_path(&at(path), access));
    list.split_whitespace().filter(|path| allowed(path) != expected).collect()
}

/// A workspace with links, each given as its path and its target's.
fn with_links(mut workspace: Workspace, links: &[(&str, &str)]) -> Workspace {
    let follow = |link: &Path| {
        let targets = links.iter().filter(|(own, _)| at(own) == link);
        LinkTargets { paths: targets.map(|(_, to)| at(to)).collect(), ..LinkTargets::default() }
    };
    workspace.add_links(&Vec::from_iter(links.iter().map(|(link, _)| at(link))), follow);
    workspace
}

fn writing(roots: &[&str], workspace: &Workspace) -> CallGrant {
    CallGrant::new("p.tool".into(), plugin(&[], roots, &[]), Arc::new(workspace.clone()))
}

fn linked(roots: &[&str], links: &[(&str, &str)]) -> CallGrant {
    writing(roots, &with_links(Workspace::new(at(".")), links))
}

/// `rw`, `r` or `-` for each of `paths`.
fn rights(grant: &CallGrant, paths: &str) -> String {
    let of = |path| match [Read, Write].map(|access| grant.allows_path(&at(path), access)) {
        [true, true] => "rw",
        [true, false] => "r",
        [false, false] => "-",
        [false, true] => "w",
    };
    Vec::from_iter(paths.split_whitespace().map(of)).join(" ")
}

/// The path that the denial's remedy tells the user to add.
fn remedy(grant: &CallGrant, path: &Path, access: Access) -> Option<String> {
    Some(grant.check_path(path, access).err()?.remedy?.rsplit('"').nth(1)?.to_owned())
}

#[test]
fn credential_files_are_hidden() {
    assert_eq!(exceptions(HIDDEN, [false, false]), [""; 0]);
}

#[test]
fn copies_that_browsers_and_file_managers_name_are_hidden() {
    let grant = call(plugin(&[], &["."], &[]));
    for name in
        ["credentials (1).json", "token(2).json", ".env copy 2", ".env (1)", "secrets - Copy.yml"]
    {
        assert!(!grant.allows_path(&at(name), Read), "{name}");
    }
    assert!(grant.allows_path(&at("notes (1).json"), Read));
}

#[test]
fn the_history_of_version_control_is_hidden() {
    assert_eq!(exceptions(HISTORY, [false, false]), [""; 0]);
    assert_eq!(
        exceptions(".git/refs/heads/objects .git/index .git/info/exclude", [true, false]),
        [""; 0]
    );
}

#[test]
fn what_agents_editors_hooks_and_ci_obey_is_read_only() {
    assert_eq!(exceptions(PROTECTED, [true, false]), [""; 0]);
}

#[test]
fn source_code_certificates_and_examples_stay_open() {
    assert_eq!(exceptions(ORDINARY, [true, true]), [""; 0]);
}

#[test]
fn some_names_are_secret_only_for_a_data_file() {
    let names = ["credentials", "kubeconfig", "db_password", "API_KEY", "deploy_rsa"];
    assert_eq!(names.map(is_secret_if_data_file), [true; 5]);
    assert_eq!(["credentials.py", "Makefile", "keys"].map(is_secret_if_data_file), [false; 3]);
}

#[test]
fn the_remedy_for_each_safeguarded_name_works() {
    let workspace = Workspace::new(at("."));
    let lists = [HIDDEN, HISTORY, PROTECTED, ".ssh/id_rsa .vscode/a/.env .aws/AGENTS.md"];
    for path in lists.iter().flat_map(|list| list.split_whitespace()) {
        let entry = remedy(&writing(&["."], &workspace), &at(path), Write).unwrap();
        assert_eq!(rights(&writing(&[".", &entry], &workspace), path), "rw", "{path} by {entry}");
        assert!(workspace.is_unlocked_by_naming(&at(&entry), true), "{entry}");
    }
}

#[test]
fn public_content_lifts_only_the_built_in_name() {
    let mut workspace = Workspace::new(at("."));
    workspace.hide("mine.*").unwrap();
    ["talk.key", "mine.key", ".ssh/a.pem"].iter().for_each(|path| workspace.mark_public(&at(path)));
    let paths = "talk.key talk.key/Index.zip talk.key/.env mine.key .ssh/a.pem other.key";
    assert_eq!(rights(&writing(&["."], &workspace), paths), "rw rw - - - -");
}

#[test]
fn a_target_has_the_safeguard_of_its_link() {
    let links = [
        ("app/.env", "config/dev.conf"),
        ("AGENTS.md", "docs/rules.md"),
        (".vscode", "editor"),
        ("sub/paddock.toml", "shared.toml"),
        ("latest", "v2"),
    ];
    let paths =
        "config/dev.conf config/other docs/rules.md editor/a/b editor/sftp.json shared.toml v2";
    assert_eq!(rights(&linked(&["."], &links), paths), "- rw r r - r rw");
    assert_eq!(rights(&linked(&["config"], &links), "config/dev.conf"), "-");
    assert_eq!(rights(&linked(&["shared.toml"], &links), "shared.toml"), "r");
    assert_eq!(
        linked(&["."], &links).check_path(&at("config/dev.conf"), Read).unwrap_err().reason,
        "it is hidden, as it may hold secrets: app/.env leads to it"
    );
}

#[test]
fn a_rule_of_several_names_holds_through_a_link_to_its_folder() {
    let mut workspace = Workspace::new(at("."));
    workspace.hide("docs/*.draft").unwrap();
    let links = [(".github", "gh"), (".docker", "d"), (".git", "store"), ("docs", "site")];
    let grant = writing(&["."], &with_links(workspace, &links));
    assert_eq!(
        rights(&grant, "gh/workflows/a gh/CODEOWNERS d/config.json d/Dockerfile"),
        "r rw - rw"
    );
    assert_eq!(rights(&grant, "store/HEAD store/objects/ab site/a.draft site/a.md"), "r - - rw");
    // Deleting one of these would unhide what is behind it.
    assert_eq!(rights(&grant, ".docker docs"), "r r");
}

#[test]
fn a_link_in_a_safeguarded_folder_or_in_its_target_passes_the_safeguard_on() {
    let links = [
        ("editor/tasks.json", "tasks.json"),
        ("editor/loop", "editor"),
        (".vscode", "editor"),
        (".git/hooks/pre-commit", "scripts/check"),
        (".ssh/work", "keys/work"),
    ];
    assert_eq!(rights(&linked(&["."], &links), "tasks.json scripts/check keys/work"), "r r -");
}

#[test]
fn naming_a_folder_lifts_the_safeguard_for_the_links_within_it() {
    let grant =
        linked(&[".", ".claude"], &[(".claude/a", ".claude/b"), ("AGENTS.md", ".claude/c")]);
    assert_eq!(rights(&grant, ".claude/b .claude/c"), "rw r");
}

#[test]
fn a_link_to_the_whole_workspace_safeguards_none_of_it() {
    let grant = linked(&["."], &[(".claude/project", "."), ("latest", "v2")]);
    assert_eq!(rights(&grant, "src/a v2"), "rw rw");
}

fn path() -> impl Strategy<Value = String> {
    let names = &["a", "b", ".env", ".git", "objects", ".github", "workflows", "AGENTS.md"][..];
    vec(select(names), 1..4).prop_map(|names| names.join("/"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(17),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_target_never_allows_more_than_its_link_and_a_remedy_always_works(
        links in vec((path(), path()), 1..5),
        rest in path(),
        access in select(&[Read, Write][..]),
    ) {
        let links = Vec::from_iter(links.iter().map(|(link, to)| (link.as_str(), to.as_str())));
        let (plain, grant) = (linked(&["."], &[]), linked(&["."], &links));
        for (link, target) in &links {
            for rest in [".", &rest] {
                let [by_link, real] = [link, target].map(|path| at(&format!("{path}/{rest}")));
                if !plain.allows_path(&by_link, access) || !plain.allows_path(&real, access) {
                    prop_assert!(!grant.allows_path(&real, access), "{real:?}");
                    let entry = remedy(&grant, &real, access).unwrap();
                    prop_assert!(linked(&[".", &entry], &links).allows_path(&real, access));
                }
            }
        }
    }
}
