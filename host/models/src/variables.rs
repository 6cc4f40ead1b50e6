//! `${NAME}` in a configured value.

use crate::remote::credentials::read_variable;

/// A value with its variables filled in.
pub struct Expanded {
    pub text: String,
    /// The value of each variable in it.
    pub values: Vec<String>,
}

/// The names of the variables that `template` reads.
pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    template.split("${").skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

/// Fills in the variables of `template` from the environment.
pub fn expand(template: &str) -> Result<Expanded, String> {
    let mut pieces = template.split("${");
    let mut expanded =
        Expanded { text: pieces.next().unwrap_or_default().to_owned(), values: Vec::new() };
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or("a value has a `${` without its `}`")?;
        let value = read_variable(name).map_err(|error| error.0)?;
        expanded.text.extend([&value, rest]);
        expanded.values.push(value);
    }
    Ok(expanded)
}
