use paddock_registry::{Lockfile, PluginDigest, PluginPin, RequestedRights, SecretPin, ToolPin};

use crate::{assert_says, awkward_text};

fn any_lock(random: &mut fastrand::Rng) -> Lockfile {
    let list = |random: &mut fastrand::Rng| {
        (0..random.u8(..3)).map(|_| awkward_text(random)).collect::<Vec<_>>()
    };
    let tool = |random: &mut fastrand::Rng| ToolPin {
        description: awkward_text(random),
        input_schema: awkward_text(random),
        permission: random.bool().then(|| list(random)),
        needs_env: list(random),
    };
    let pin = |random: &mut fastrand::Rng| PluginPin {
        source: awkward_text(random),
        digest: PluginDigest::of(&[random.u8(..)]),
        undecided: list(random),
        refused: list(random),
        requests: RequestedRights {
            read_only: list(random),
            fs_write: list(random),
            network: list(random),
            env: list(random),
            calls_tools: random.bool(),
            secrets: (list(random).into_iter())
                .map(|value| SecretPin { origin: awkward_text(random), header: "A".into(), value })
                .collect(),
        },
        tools: list(random).into_iter().map(|name| (name, tool(random))).collect(),
        wit_tools: list(random).into_iter().map(|name| (name, tool(random))).collect(),
    };
    Lockfile { plugins: list(random).into_iter().map(|name| (name, pin(random))).collect() }
}

#[test]
fn any_lock_reads_back_the_same_also_with_a_bom_and_crlf() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let lock = any_lock(&mut random);
        let text = lock.to_text().unwrap();
        assert_eq!(Lockfile::parse(&text).unwrap(), lock);
        assert_eq!(
            Lockfile::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(),
            lock
        );
    }
}

#[test]
fn invisible_characters_are_read_as_they_are_and_written_as_escapes() {
    let digest = PluginDigest::of(b"");
    let raw = format!(
        "version = 1\n[plugins.a]\nsource = 'x'\ndigest = '{digest}'\nrequests.env = ['\u{200b}']\n\
         [plugins.a.tools.t]\ndescription = \"\"\"\n\"名\"\n\\\\\u{e0041}\"\"\"\ninput_schema = '\u{202e}'\n"
    );
    assert_eq!(Lockfile::line_with_hidden_text(&raw), Some(5));
    let lock = Lockfile::parse(&raw).unwrap();
    let text = lock.to_text().unwrap();
    assert_says(&text, r#"description = "\"名\"\n\\\U000e0041""#);
    assert_eq!(Lockfile::line_with_hidden_text(&text), None);
    assert_eq!(Lockfile::parse(&text).unwrap(), lock);
}

#[test]
fn a_damaged_lock_is_an_error_or_a_lock_that_can_be_written_again() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let mut text = any_lock(&mut random).to_text().unwrap();
        text.insert_str(
            text.floor_char_boundary(random.usize(..text.len())),
            &awkward_text(&mut random),
        );
        if let Ok(lock) = Lockfile::parse(&text) {
            assert_eq!(Lockfile::parse(&lock.to_text().unwrap()).unwrap(), lock);
        }
    }
}

#[test]
fn a_lock_that_cannot_be_used_says_why() {
    for (text, cause) in [
        (
            "version = 2\n[[entry]]\nnew = true",
            "format version 2, and this Paddock reads version 1",
        ),
        ("[plugins]", "no `version`"),
        ("version = \"1\"", "not a version"),
        ("version = 1\n<<<<<<< HEAD", "line 2"),
        ("version = 1\n[plugins.a]\nsource = 'x'\ndigest = '../../x'", "is not a digest"),
    ] {
        assert_says(&format!("{:#}", Lockfile::parse(text).unwrap_err()), cause);
    }
}
