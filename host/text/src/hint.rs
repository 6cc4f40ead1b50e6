//! Help with a name that does not exist.

const MAX_NAMES: usize = 30;
/// Plugins choose some of the names, and the hint may go into a model's context.
const MAX_CHARS: usize = 64;

/// The end of an error about the unknown `name`: the nearest of `known`, or else a list of them.
pub fn hint(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cut = |name: &str| format!("{name:.MAX_CHARS$}");
    let name = cut(name).to_lowercase();
    let known: Vec<_> = known.into_iter().map(|other| cut(other.as_ref())).collect();
    let similarity =
        |other: &str| strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase());
    match known.iter().map(|other| (similarity(other), other)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => "there are none".to_owned(),
        Some((similarity, other)) if similarity >= 0.6 => format!("did you mean `{other}`?"),
        Some(_) if known.len() <= MAX_NAMES => format!("there are: {}", known.join(", ")),
        Some(_) => {
            let (first, rest) = known.split_at(MAX_NAMES);
            format!("there are: {}, and {} more", first.join(", "), rest.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::hint;

    #[test]
    fn near_name_is_suggested_in_any_letter_case() {
        assert_eq!(hint("Raed_File", ["write_file", "read_file"]), "did you mean `read_file`?");
    }

    #[test]
    fn far_name_gets_a_list_of_bounded_length() {
        assert_eq!(hint("shell", ["read_file", "fetch_url"]), "there are: read_file, fetch_url");
        assert_eq!(hint("shell", [""; 0]), "there are none");
        let many = hint("shell", (0..100).map(|n| n.to_string().repeat(1000)));
        assert!(many.ends_with(", and 70 more") && many.len() < 2100, "{many}");
    }
}
