//! The YAML between the `---` lines at the top of a Markdown file.

use serde::de::DeserializeOwned;

/// What the Agent Skills specification allows a description.
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// The front matter of `text`, and what follows it.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<(T, String), String> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines = Vec::from_iter(text.trim_start().lines());
    if !lines.first().is_some_and(|line| is_fence(line)) {
        return Err("it does not begin with front matter, between two lines of ---".into());
    }
    let length = lines[1..].iter().position(|line| is_fence(line));
    let (head, body) = lines.split_at(1 + length.ok_or("its front matter has no closing ---")?);
    let fields = serde_saphyr::from_str(&head.join("\n")).or_else(|error| {
        let quoted = Vec::from_iter(head.iter().map(|line| quote_description(line)));
        serde_saphyr::from_str(&quoted.join("\n")).map_err(|_| {
            let error = error.without_snippet().to_string();
            format!("its front matter is not valid: {}", error.lines().next().unwrap_or_default())
        })
    })?;
    Ok((fields, body[1..].join("\n").trim().to_owned()))
}

/// Other agents accept `description: Use when: …`, which is not YAML, so many files have it.
fn quote_description(line: &str) -> String {
    match line.strip_prefix("description:").map(str::trim) {
        Some(value) if !value.is_empty() && !value.starts_with(['|', '>']) => {
            format!("description: {}", serde_json::Value::from(value))
        }
        _ => line.to_owned(),
    }
}

/// A description as one line of a prompt.
pub(super) fn description(text: Option<&str>) -> Result<String, String> {
    let line = Vec::from_iter(text.unwrap_or_default().split_whitespace()).join(" ");
    match line.is_empty() {
        true => Err("its front matter has no description".into()),
        false => Ok(line.chars().take(MAX_DESCRIPTION_CHARS).collect()),
    }
}

/// The name in the front matter, or else `fallback`, which is that of its file or folder.
pub(super) fn name(
    given: Option<String>,
    fallback: Option<&std::ffi::OsStr>,
) -> Result<String, String> {
    let name = given.unwrap_or_else(|| fallback.unwrap_or_default().to_string_lossy().into_owned());
    let name = name.trim();
    let is_allowed = |c: char| c.is_alphanumeric() || " _-.:".contains(c);
    match (1..=64).contains(&name.chars().count()) && name.chars().all(is_allowed) {
        true => Ok(name.to_owned()),
        false => Err("a name is at most 64 letters, digits, spaces and `_-.:`".into()),
    }
}
