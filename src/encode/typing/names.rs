//! What a column's name says of its values.

const ID_NAMES: &[&str] = &["index", "idx", "row", "rownames", "rownum", "record", "case", "obs", "sno", "serial"];
const ID_ENDINGS: &[&str] = &["key", "pk", "no", "nr", "num", "number", "ref", "uuid", "guid"];
/// Ordinary words that end as `userid` does.
const NOT_IDS: &[&str] = &["aid", "acid", "oid", "liquid", "fluid", "valid", "lipid", "rid", "bid", "solid", "humid"];
const CODES: &[&str] = &[
    "code",
    "zip",
    "zipcode",
    "postcode",
    "postal",
    "plz",
    "icd",
    "diag",
    "diagnosis",
    "cpt",
    "drg",
    "sku",
    "isbn",
    "ean",
    "upc",
    "fips",
    "naics",
    "sic",
    "phone",
    "version",
];
const TIMES: &[&str] = &[
    "t",
    "time",
    "timestamp",
    "date",
    "year",
    "yr",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "period",
    "season",
    "cycle",
    "step",
    "epoch",
    "round",
    "iteration",
    "generation",
];
const PLACES: &[&str] = &["x", "rank", "level", "grade", "position", "floor", "percentile", "score", "point", "value"];
const AMOUNTS: &[&str] = &[
    "age",
    "amount",
    "price",
    "cost",
    "salary",
    "wage",
    "pay",
    "rent",
    "income",
    "revenue",
    "sale",
    "total",
    "count",
    "quantity",
    "size",
    "weight",
    "height",
    "length",
    "width",
    "depth",
    "distance",
    "duration",
    "temperature",
    "dose",
    "speed",
    "tenure",
    "experience",
    "percent",
    "mile",
    "km",
    "metre",
    "meter",
    "cm",
    "kg",
    "lb",
    "degree",
    "dollar",
];

/// The words of `customer_id`, `Customer ID` or `customerId`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if follows_lower_case && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word) || word.strip_suffix('s').is_some_and(|singular| list.contains(&singular))
}

/// Whether the name is that of an identifier, such as `PassengerId` or `order_no`.
pub(crate) fn is_id(name: &str) -> bool {
    let words = words(name);
    let Some(last) = words.last() else { return name.trim() == "#" };
    let ends_in_id = last.len() > 4 && last.ends_with("id") && !NOT_IDS.iter().any(|word| last.ends_with(word));
    ends_in_id
        || words.iter().any(|word| word == "id")
        || ID_ENDINGS.contains(&last.as_str())
        || (words.len() == 1 && ID_NAMES.contains(&last.as_str()))
        // pandas reads the index that it wrote as "Unnamed: 0".
        || words == ["unnamed", "0"]
}

/// Whether numbers under this name are codes, such as `zip` or `icd9`.
pub(super) fn is_code(name: &str) -> bool {
    is_id(name) || words(name).iter().any(|word| is_among(word.trim_end_matches(char::is_numeric), CODES))
}

/// Whether the name is that of a time or a measure, which may well count 1, 2, 3.
pub(super) fn is_measure(name: &str) -> bool {
    words(name).iter().any(|word| [TIMES, PLACES, AMOUNTS].iter().any(|list| is_among(word, list)))
}

/// Whether the name ends in an amount: `sale_price` does, and `price_band` does not.
pub(super) fn is_amount(name: &str) -> bool {
    words(name).last().is_some_and(|word| is_among(word, AMOUNTS))
}
