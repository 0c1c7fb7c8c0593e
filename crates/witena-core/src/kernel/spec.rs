//! A kernel as a user writes it, and its binding to a table's columns.

use super::{Family, Formula, Kernel, Leaf, Role};
use crate::Spread;

/// One length-scale for all of a leaf's inputs, or one for each.
#[derive(Debug, Clone, PartialEq)]
pub enum LengthScale {
    /// One parameter, shared.
    Shared(f64),
    /// A parameter per input.
    PerInput(Vec<f64>),
}

/// A leaf whose missing values are to start from the data.
#[derive(Debug, Clone, PartialEq)]
pub struct LeafSpec {
    /// The formula.
    pub family: Family,
    /// The names of the inputs that it reads; all of them if `None`.
    pub on: Option<Vec<String>>,
    /// Its multiplier.
    pub variance: Option<f64>,
    /// Its length-scales; one per input if `None`.
    pub length_scale: Option<LengthScale>,
    /// Its `alpha`, `period` or `offset`.
    pub shape: Option<f64>,
}

/// A kernel whose missing values are to start from the data.
///
/// Parse one from an expression, or join [`Family`]s and [`LeafSpec`]s with `+` and `*`.
///
/// ```
/// use witena_core::kernel::{Family, KernelSpec};
///
/// let built = KernelSpec::from(Family::Se) * Family::Periodic + Family::Linear;
/// assert_eq!(built, "se() * periodic() + linear()".parse().unwrap());
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct KernelSpec {
    pub(super) formula: Formula,
    pub(super) leaves: Vec<LeafSpec>,
}

/// Why a kernel does not fit a table.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("kernel leaf {} ({}): {cause}", .leaf + 1, .family.name())]
pub struct BindError {
    leaf: usize,
    family: Family,
    cause: String,
}

impl From<Family> for LeafSpec {
    fn from(family: Family) -> Self {
        Self { family, on: None, variance: None, length_scale: None, shape: None }
    }
}

impl<T: Into<LeafSpec>> From<T> for KernelSpec {
    fn from(leaf: T) -> Self {
        Self { formula: Formula::Leaf(0), leaves: vec![leaf.into()] }
    }
}

impl<T: Into<KernelSpec>> std::ops::Add<T> for KernelSpec {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.join(other.into(), true)
    }
}

impl<T: Into<KernelSpec>> std::ops::Mul<T> for KernelSpec {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.join(other.into(), false)
    }
}

impl Formula {
    fn renumber(&mut self, first: usize) {
        match self {
            Self::Leaf(index) => *index += first,
            Self::Sum(parts) | Self::Product(parts) => parts.iter_mut().for_each(|part| part.renumber(first)),
        }
    }

    /// Hands `variance` down to the leaves: terms share it, and a product's first factor carries it.
    fn share(&self, variance: f64, shares: &mut Vec<f64>) {
        match self {
            Self::Leaf(_) => shares.push(variance),
            Self::Sum(terms) => {
                terms.iter().for_each(|term| term.share(variance / terms.len() as f64, shares))
            }
            Self::Product(factors) => {
                factors[0].share(variance, shares);
                factors[1..].iter().for_each(|factor| factor.share(1.0, shares));
            }
        }
    }
}

impl KernelSpec {
    /// The leaves, as written from left to right.
    pub fn leaves(&self) -> &[LeafSpec] {
        &self.leaves
    }

    fn join(mut self, mut other: Self, add: bool) -> Self {
        other.formula.renumber(self.leaves.len());
        self.leaves.append(&mut other.leaves);
        let flatten = |formula| match (formula, add) {
            (Formula::Sum(parts), true) | (Formula::Product(parts), false) => parts,
            (formula, _) => vec![formula],
        };
        let parts = [self.formula, other.formula].into_iter().flat_map(flatten).collect();
        Self { formula: if add { Formula::Sum(parts) } else { Formula::Product(parts) }, leaves: self.leaves }
    }

    /// A kernel of this form for the inputs `names`, with every value at a size that suits the data,
    /// whatever was given. [`given`](Self::given) says what to put in their place.
    pub fn typical(&self, names: &[String], inputs: &[Spread], variance: f64) -> Result<Kernel, BindError> {
        let mut shares = Vec::new();
        self.formula.share(variance, &mut shares);
        let leaves = self.leaves.iter().enumerate().map(|(index, spec)| {
            let columns =
                spec.columns(names).map_err(|cause| BindError { leaf: index, family: spec.family, cause })?;
            // Like leaves would stay alike through training, so each starts at a shorter range than the last.
            let alike = self.leaves[..index]
                .iter()
                .filter(|other| (other.family, &other.on) == (spec.family, &spec.on));
            Ok(spec.typical(columns, inputs, shares[index], 0.25f64.powi(alike.count().min(4) as i32)))
        });
        Ok(Kernel { formula: self.formula.clone(), leaves: leaves.collect::<Result<_, _>>()? })
    }

    /// The given value of each hyperparameter of `kernel`, which came from [`typical`](Self::typical).
    pub fn given(&self, kernel: &Kernel) -> Vec<Option<f64>> {
        let given = |(index, role): (usize, Role)| match (role, &self.leaves[index]) {
            (Role::Variance, spec) => spec.variance,
            (Role::Shape, spec) => spec.shape,
            (Role::LengthScale(k), spec) => spec.length_scales().get(k).copied(),
        };
        kernel.roles().map(given).collect()
    }

    /// The kernel for the inputs `names`, from the given values alone; any left out suit inputs of sd 1.
    pub fn bind(&self, names: &[String]) -> Result<Kernel, BindError> {
        let typical = self.typical(names, &vec![Spread { mean: 0.0, sd: 1.0 }; names.len()], 1.0)?;
        let values = self.given(&typical).into_iter().zip(typical.values());
        Ok(typical.with_values(&values.map(|(given, typical)| given.unwrap_or(typical)).collect::<Vec<_>>()))
    }
}

impl LeafSpec {
    fn length_scales(&self) -> &[f64] {
        match &self.length_scale {
            Some(LengthScale::Shared(scale)) => std::slice::from_ref(scale),
            Some(LengthScale::PerInput(scales)) => scales,
            None => &[],
        }
    }

    /// The positions of the leaf's inputs, once its values are found to be in order.
    fn columns(&self, names: &[String]) -> Result<Vec<usize>, String> {
        let shape = self.family.shape_name().zip(self.shape).filter(|&named| named != ("offset", 0.0));
        let scales = self.length_scales().iter().map(|&scale| ("length_scale", scale));
        for (name, value) in self.variance.map(|v| ("variance", v)).into_iter().chain(scales).chain(shape) {
            if !(value > 0.0 && value.is_finite()) {
                return Err(format!("{name} must be positive, not {value}"));
            }
        }
        let mut columns = if self.on.is_some() { Vec::new() } else { (0..names.len()).collect() };
        for name in self.on.iter().flatten() {
            let mut alike =
                (0..names.len()).filter(|&c| names[c].to_uppercase() == name.trim().to_uppercase());
            let only_alike = || alike.next().filter(|_| alike.next().is_none());
            match names.iter().position(|input| input == name).or_else(only_alike) {
                None => return Err(format!("`{name}` is not an input; the inputs are {}", names.join(", "))),
                Some(column) if columns.contains(&column) => return Err(format!("`{name}` is named twice")),
                Some(column) => columns.push(column),
            }
        }
        match &self.length_scale {
            Some(LengthScale::PerInput(scales)) if scales.len() != columns.len() => Err(format!(
                "length_scale needs one value for each of {} inputs, but has {}",
                columns.len(),
                scales.len()
            )),
            _ => Ok(if self.family == Family::Constant { Vec::new() } else { columns }),
        }
    }

    pub(crate) fn typical(
        &self,
        columns: Vec<usize>,
        inputs: &[Spread],
        variance: f64,
        stretch: f64,
    ) -> Leaf {
        let scales: Vec<f64> = columns.iter().map(|&c| inputs[c].scale()).collect();
        let total = |squares: f64| if squares > 0.0 { squares.sqrt() } else { 1.0 };
        let (diameter, root_count) = (total(scales.iter().map(|s| s * s).sum()), total(columns.len() as f64));
        // These put two random rows about √2 length-scales apart, in any number of dimensions.
        let length_scales = match (self.family, &self.length_scale) {
            (Family::Linear | Family::Constant, _) => Vec::new(),
            (Family::Periodic, Some(LengthScale::Shared(_))) => vec![root_count],
            (Family::Periodic, _) => vec![root_count; columns.len()],
            (_, Some(LengthScale::Shared(_))) => vec![diameter * stretch],
            _ => scales.iter().map(|scale| scale * root_count * stretch).collect(),
        };
        let (variance, shape) = match self.family {
            Family::Linear => {
                let norm = total(columns.iter().map(|&c| inputs[c].mean_square()).sum());
                (0.5 * variance / (norm * norm), norm)
            }
            Family::Periodic => (variance, diameter / root_count * stretch),
            _ => (variance, 1.0),
        };
        Leaf { family: self.family, columns, variance, length_scales, shape }
    }
}

impl Kernel {
    /// This kernel with every value given, for inputs called `names`. It prints as an expression.
    pub fn spec(&self, names: &[String]) -> KernelSpec {
        let spec = |leaf: &Leaf| {
            let on_all = leaf.family == Family::Constant || leaf.columns.iter().copied().eq(0..names.len());
            LeafSpec {
                family: leaf.family,
                on: (!on_all).then(|| leaf.columns.iter().map(|&c| names[c].clone()).collect()),
                variance: Some(leaf.variance),
                length_scale: match leaf.length_scales[..] {
                    [] => None,
                    [shared] => Some(LengthScale::Shared(shared)),
                    _ => Some(LengthScale::PerInput(leaf.length_scales.clone())),
                },
                shape: leaf.family.shape_name().map(|_| leaf.shape),
            }
        };
        KernelSpec { formula: self.formula.clone(), leaves: self.leaves.iter().map(spec).collect() }
    }
}
