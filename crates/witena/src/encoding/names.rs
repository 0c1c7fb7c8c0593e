//! What a column's name says of it.

/// The words of a name, in lower case: `pickupLat`, `Pickup lat` and `pickup_lat` have the same two.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Whether it is no name, or one that pandas or R gives a table's own row labels.
pub(super) fn is_unnamed(name: &str) -> bool {
    name.is_empty() || ["Unnamed: ", "__index_level_", "..."].iter().any(|start| name.starts_with(start))
}

/// Whether it ends in the word `id`, as `store_id` does.
pub(super) fn is_id(name: &str) -> bool {
    words(name).last().is_some_and(|word| word == "id")
}

/// Whether it is a name for the rows' own numbers.
pub(super) fn labels_rows(name: &str) -> bool {
    const LABELS: [&str; 13] = [
        "index",
        "idx",
        "no",
        "nr",
        "row",
        "rowid",
        "rowindex",
        "rowname",
        "rownames",
        "rowno",
        "rownum",
        "rownumber",
        "identifier",
    ];
    is_unnamed(name) || name == "#" || is_id(name) || LABELS.contains(&words(name).concat().as_str())
}

/// The positions of each latitude among `names` and of each longitude that shares its other words.
pub(crate) fn places(names: &[&str]) -> impl Iterator<Item = (usize, usize)> {
    let latitudes =
        (0..names.len()).filter_map(|north| Some((north, without(names[north], &["lat", "latitude"])?)));
    latitudes.flat_map(move |(north, words)| {
        let shares = move |&east: &usize| {
            east != north
                && without(names[east], &["lon", "long", "lng", "longitude"]).as_ref() == Some(&words)
        };
        (0..names.len()).filter(shares).map(move |east| (north, east))
    })
}

fn without(name: &str, marks: &[&str]) -> Option<Vec<String>> {
    let mut words = words(name);
    words.remove(words.iter().position(|word| marks.contains(&word.as_str()))?);
    Some(words)
}
