//! `${NAME}` in a configured value.

pub struct Expanded {
    pub text: String,
    /// The value of each variable in it.
    pub values: Vec<String>,
}

/// The names of the variables that `template` reads.
pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    template.split("${").skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

pub fn expand(template: &str) -> Result<Expanded, String> {
    let mut pieces = template.split("${");
    let mut expanded =
        Expanded { text: pieces.next().unwrap_or_default().to_owned(), values: Vec::new() };
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or("a value has a `${` without its `}`")?;
        let value = crate::config::variable(name)
            .ok_or_else(|| format!("the environment variable {name} is not set"))?;
        expanded.text.extend([value.trim(), rest]);
        expanded.values.push(value.trim().to_owned());
    }
    Ok(expanded)
}
