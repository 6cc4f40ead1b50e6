//! Help with a name that does not exist.

/// The end of an error about the unknown `name`: the nearest of `known`, or else a list of them.
pub(crate) fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.collect();
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(name, other);
    let nearest =
        known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "there are none".to_owned(),
        Some((likeness, other)) if likeness >= 0.6 => format!("did you mean `{other}`?"),
        Some(_) => format!("there are: {}", abridge(&known, 30).join(", ")),
    }
}

/// The first `most` of `items`, and how many more there are.
pub(crate) fn abridge(items: &[impl ToString], most: usize) -> Vec<String> {
    let rest = (items.len() > most).then(|| format!("and {} more", items.len() - most));
    items
        .iter()
        .take(most)
        .map(|item| crate::text::clip(&item.to_string(), 300))
        .chain(rest)
        .collect()
}
