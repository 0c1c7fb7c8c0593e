//! Kernels as expressions that parse back to the same bits.

use std::fmt::{Display, Formatter, Result};

use super::parse::is_word_character;
use super::{Formula, KernelSpec, LeafSpec, LengthScale};

/// A precision, as in `{:.3}`, rounds the values to that many significant digits. `{:#}` leaves them out.
impl Display for KernelSpec {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&self.expression(&self.formula, f))
    }
}

impl KernelSpec {
    fn expression(&self, formula: &Formula, f: &Formatter) -> String {
        let (parts, sign) = match formula {
            Formula::Leaf(index) if f.alternate() => return self.leaves[*index].family.name().into(),
            Formula::Leaf(index) => return call(&self.leaves[*index], f.precision()),
            Formula::Sum(terms) => (terms, " + "),
            Formula::Product(factors) => (factors, " * "),
        };
        let part = |part: &Formula| match part {
            Formula::Sum(_) => format!("({})", self.expression(part, f)),
            _ => self.expression(part, f),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(sign)
    }
}

fn call(leaf: &LeafSpec, digits: Option<usize>) -> String {
    let number = |value: &f64| {
        let rounded = digits.and_then(|digits| format!("{value:.*e}", digits.max(1) - 1).parse().ok());
        format!("{:?}", rounded.unwrap_or(*value))
    };
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let length_scale = leaf.length_scale.as_ref().map(|scale| match scale {
        LengthScale::Shared(scale) => number(scale),
        LengthScale::PerInput(scales) => list(scales.iter().map(number).collect()),
    });
    let arguments = [
        Some("variance").zip(leaf.variance.as_ref().map(number)),
        Some("length_scale").zip(length_scale),
        leaf.family.shape_name().zip(leaf.shape.as_ref().map(number)),
        Some("on").zip(leaf.on.as_ref().map(|names| list(names.iter().map(|name| column(name)).collect()))),
    ];
    let arguments: Vec<_> =
        arguments.into_iter().flatten().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{}({})", leaf.family.name(), arguments.join(", "))
}

fn column(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word_character) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}
