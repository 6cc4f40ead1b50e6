use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// These names always run the shell plugin's own interpreter.
const SHELLS: [&str; 2] = ["bash", "sh"];

/// One entry of a `programs` list: a program, and the arguments that it must begin with.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ProgramRule {
    name: String,
    args: Vec<String>,
}

/// A `programs` entry that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(
    "bad programs entry {entry:?}: {cause}; the form is NAME[ ARGUMENT...], as in \"cargo test\""
)]
pub struct ProgramRuleError {
    entry: String,
    cause: &'static str,
}

impl ProgramRule {
    /// The entry to suggest for a command: its program, and its subcommand if it seems to have one.
    /// `None` if no entry can name the program.
    pub fn for_command(name: &str, args: &[String]) -> Option<Self> {
        let args = args.first().filter(|word| is_subcommand(word)).into_iter().cloned().collect();
        (is_program_name(name) && !SHELLS.contains(&name))
            .then(|| Self { name: name.to_owned(), args })
    }

    /// The entry for a command whose subcommand comes after plain options, as in
    /// `git --no-pager log`. `None` for any other command.
    pub(crate) fn through_subcommand(name: &str, args: &[String]) -> Option<Self> {
        let is_option = |word: &&String| {
            word.starts_with('-')
                && is_subcommand(&word.trim_start_matches('-').to_ascii_lowercase())
        };
        let last = args.iter().take_while(is_option).count();
        args.get(last).filter(|word| is_subcommand(word))?;
        Some(Self { args: args[..=last].to_vec(), ..Self::for_command(name, args)? })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it opens the history of a repository that may be read whole.
    pub fn is_git(&self) -> bool {
        self.name == "git"
    }

    pub fn allows(&self, name: &str, args: &[String]) -> bool {
        self.name == name && args.starts_with(&self.args)
    }

    /// Whether it allows every command that `other` does.
    pub fn contains(&self, other: &Self) -> bool {
        self.allows(&other.name, &other.args)
    }

    /// The entry that allows exactly what both allow, if there is any such command.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let mut pairs = [(self, other), (other, self)].into_iter();
        pairs.find(|(wide, narrow)| wide.contains(narrow)).map(|(_, narrow)| narrow.clone())
    }
}

fn is_subcommand(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.len() <= 20
        && word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-')
}

fn is_program_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= 255
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._+-".contains(letter))
}

fn parse(entry: &str) -> Result<ProgramRule, &'static str> {
    if entry.contains(char::is_control) {
        return Err("it holds a control character");
    }
    let words = shlex::split(entry).ok_or("a quote is not closed")?;
    let (name, args) = words.split_first().ok_or("it is empty")?;
    if name.contains('/') {
        Err("a program is named without a path, and found on the PATH")
    } else if words.iter().any(|word| word.ends_with('*')) {
        Err("there are no wildcards, and any arguments may follow those that are listed")
    } else if args.iter().any(|word| ["&&", "||", "|", ";", ">"].contains(&word.as_str())) {
        Err("an entry names one program")
    } else if words[..args.len()].iter().any(|it| it.ends_with(',') && !it.starts_with('-')) {
        Err("an entry names one program; put each in quotes of its own")
    } else if SHELLS.contains(&name.as_str()) {
        Err("the shell has its own, which needs no entry")
    } else if !is_program_name(name) {
        Err("that is not a program's name")
    } else {
        Ok(ProgramRule { name: name.clone(), args: args.to_vec() })
    }
}

impl FromStr for ProgramRule {
    type Err = ProgramRuleError;

    fn from_str(entry: &str) -> Result<Self, ProgramRuleError> {
        parse(entry).map_err(|cause| ProgramRuleError { entry: entry.to_owned(), cause })
    }
}

impl fmt::Display for ProgramRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        // Quoting fails only for NUL, which no entry holds.
        self.args
            .iter()
            .try_for_each(|arg| write!(f, " {}", shlex::try_quote(arg).unwrap_or_default()))
    }
}

impl TryFrom<String> for ProgramRule {
    type Error = ProgramRuleError;

    fn try_from(entry: String) -> Result<Self, ProgramRuleError> {
        entry.parse()
    }
}

impl From<ProgramRule> for String {
    fn from(rule: ProgramRule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_entry_that_can_be_listed_is_suggested() {
        let suggested = |name| ProgramRule::for_command(name, &["test".to_owned()]);
        assert_eq!(suggested("cargo"), "cargo test".parse().ok());
        assert_eq!(["bash", "sh", "./run"].map(suggested), [None, None, None]);
    }
}
