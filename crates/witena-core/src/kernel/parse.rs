//! The expression syntax.
//!
//! ```text
//! sum      = product {"+" product}
//! product  = factor {"*" factor}
//! factor   = "(" sum ")" | family ["(" [argument {"," argument}] ")"]
//! argument = name "=" (number | "[" number {"," number} "]" | "[" column {"," column} "]")
//! ```

use std::str::FromStr;

use super::{Family, KernelSpec, LeafSpec, LengthScale};

const DEEPEST_NESTING: usize = 16;
const MOST_LEAVES: usize = 256;

/// Where and why a kernel expression is wrong.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("kernel expression, character {position}: {cause}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub position: usize,
    cause: String,
}

type Result<T> = std::result::Result<T, SyntaxError>;

impl FromStr for KernelSpec {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { text, rest: text.trim_start(), leaves: 0 };
        let kernel = parser.sum(0)?;
        if parser.rest.is_empty() { Ok(kernel) } else { Err(parser.expected("`+`, `*` or the end")) }
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}

struct Parser<'a> {
    text: &'a str,
    /// What is left to read. It never starts with a space.
    rest: &'a str,
    leaves: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self, depth: usize) -> Result<KernelSpec> {
        let mut kernel = self.product(depth)?;
        while self.take('+') {
            kernel = kernel + self.product(depth)?;
        }
        Ok(kernel)
    }

    fn product(&mut self, depth: usize) -> Result<KernelSpec> {
        let mut kernel = self.factor(depth)?;
        while self.take('*') {
            kernel = kernel * self.factor(depth)?;
        }
        Ok(kernel)
    }

    fn factor(&mut self, depth: usize) -> Result<KernelSpec> {
        if depth > DEEPEST_NESTING {
            return Err(self.error(format!("brackets nest more than {DEEPEST_NESTING} deep")));
        }
        if !self.take('(') {
            return self.leaf().map(KernelSpec::from);
        }
        let kernel = self.sum(depth + 1)?;
        if self.take(')') { Ok(kernel) } else { Err(self.expected("`+`, `*` or `)`")) }
    }

    fn leaf(&mut self) -> Result<LeafSpec> {
        self.leaves += 1;
        if self.leaves > MOST_LEAVES {
            return Err(self.error(format!("there are more than {MOST_LEAVES} leaves")));
        }
        let Some(family) = Family::ALL.into_iter().find(|family| family.name() == self.word()) else {
            return Err(self.expected(&format!("a kernel ({})", Family::ALL.map(Family::name).join(", "))));
        };
        self.skip(family.name().len());
        let mut leaf = LeafSpec::from(family);
        if self.take('(') && !self.take(')') {
            self.list(')', |parser| parser.argument(&mut leaf))?;
        }
        Ok(leaf)
    }

    fn argument(&mut self, leaf: &mut LeafSpec) -> Result<()> {
        let (name, family) = (self.word(), leaf.family);
        let known = [
            Some("variance"),
            family.has_length_scale().then_some("length_scale"),
            family.shape_name(),
            (family != Family::Constant).then_some("on"),
        ];
        if !known.contains(&Some(name)) {
            let known: Vec<_> = known.into_iter().flatten().collect();
            return Err(self.expected(&format!("an argument of {} ({})", family.name(), known.join(", "))));
        }
        let repeated = self.error(format!("`{name}` is given twice"));
        self.skip(name.len());
        if !self.take('=') {
            return Err(self.expected("`=`"));
        }
        let given_before = match name {
            "variance" => leaf.variance.replace(self.number()?).is_some(),
            "length_scale" if self.take('[') => {
                leaf.length_scale.replace(LengthScale::PerInput(self.list(']', Self::number)?)).is_some()
            }
            "length_scale" => leaf.length_scale.replace(LengthScale::Shared(self.number()?)).is_some(),
            "on" if self.take('[') => leaf.on.replace(self.list(']', Self::column)?).is_some(),
            "on" => leaf.on.replace(vec![self.column()?]).is_some(),
            _ => leaf.shape.replace(self.number()?).is_some(),
        };
        if given_before { Err(repeated) } else { Ok(()) }
    }

    /// One or more items between commas, and the bracket that closes them.
    fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(',') {
            items.push(item(self)?);
        }
        if self.take(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    fn number(&mut self) -> Result<f64> {
        let text = self.run(|c| is_word_character(c) || c == '+');
        let number = text.parse().map_err(|_| self.expected("a number"))?;
        self.skip(text.len());
        Ok(number)
    }

    /// A bare name, or any name in quotes, with the quote itself doubled.
    fn column(&mut self) -> Result<String> {
        let Some(quote) = self.rest.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
            let name = self.word();
            if name.is_empty() {
                return Err(self.expected("a column name"));
            }
            self.skip(name.len());
            return Ok(name.to_owned());
        };
        let (mut pieces, mut rest) = (Vec::new(), self.rest);
        while let Some(inside) = rest.strip_prefix(quote) {
            let (piece, after) =
                inside.split_once(quote).ok_or_else(|| self.error("this quote is not closed".into()))?;
            pieces.push(piece);
            rest = after;
        }
        self.rest = rest.trim_start();
        Ok(pieces.join(&quote.to_string()))
    }

    fn word(&self) -> &'a str {
        self.run(is_word_character)
    }

    fn run(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        &self.rest[..self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len())]
    }

    fn take(&mut self, sign: char) -> bool {
        let found = self.rest.starts_with(sign);
        if found {
            self.skip(sign.len_utf8());
        }
        found
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let found = match (self.word(), self.rest.chars().next()) {
            (_, None) => "the end".to_owned(),
            ("", Some(sign)) => format!("`{sign}`"),
            (word, _) => format!("`{word}`"),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn error(&self, cause: String) -> SyntaxError {
        SyntaxError { position: self.text[..self.text.len() - self.rest.len()].chars().count() + 1, cause }
    }
}
