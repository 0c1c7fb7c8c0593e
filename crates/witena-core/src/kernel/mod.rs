//! Covariance functions: leaves joined by sums and products.
//!
//! A [`KernelSpec`] is what a user writes, with gaps. Bound to a table it becomes a [`Kernel`], in which
//! every value is set. Matrices and gradients are computed a tile at a time.

mod contract;
mod family;
mod parse;
mod pivots;
mod points;
mod print;
mod slopes;
mod spec;
mod tile;

pub(crate) use contract::Contraction;
pub use family::Family;
pub use parse::SyntaxError;
pub(crate) use points::Points;
pub use spec::{BindError, KernelSpec, LeafSpec, LengthScale};
pub(crate) use tile::TilePair;

use crate::Spread;

/// How leaves combine. Each leaf appears once, in order.
#[derive(Debug, Clone, PartialEq)]
enum Formula {
    Leaf(usize),
    Sum(Vec<Formula>),
    Product(Vec<Formula>),
}

impl Formula {
    /// Reduces the leaves' values with `add` and `multiply`.
    fn fold<T>(&self, leaf: &impl Fn(usize) -> T, add: fn(T, T) -> T, multiply: fn(T, T) -> T) -> T {
        let (parts, join) = match self {
            Self::Leaf(index) => return leaf(*index),
            Self::Sum(terms) => (terms, add),
            Self::Product(factors) => (factors, multiply),
        };
        let value = |part: &Self| part.fold(leaf, add, multiply);
        parts[1..].iter().map(value).fold(value(&parts[0]), join)
    }
}

/// One family on some of the inputs.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaf {
    /// The formula.
    pub family: Family,
    /// The inputs that it reads.
    pub columns: Vec<usize>,
    /// Its multiplier.
    pub variance: f64,
    /// One for all columns, or one each; none for a family that has no length-scale.
    pub length_scales: Vec<f64>,
    /// The family's own parameter, if [`Family::shape_name`] names one.
    pub shape: f64,
}

impl Leaf {
    /// Where the length-scale of the leaf's `k`th column stands in `length_scales`.
    fn scale_of(&self, k: usize) -> usize {
        k.min(self.length_scales.len() - 1)
    }

    /// The length-scale of the leaf's `k`th column.
    pub fn length_scale(&self, k: usize) -> f64 {
        self.length_scales[self.scale_of(k)]
    }

    fn roles(&self) -> impl Iterator<Item = Role> + use<> {
        let scales = (0..self.length_scales.len()).map(Role::LengthScale);
        [Role::Variance].into_iter().chain(scales).chain(self.family.shape_name().map(|_| Role::Shape))
    }

    /// k(x, x), given the square of each input.
    fn own_variance(&self, square: impl Fn(usize) -> f64) -> f64 {
        match self.family {
            Family::Linear => {
                self.variance * (self.shape.powi(2) + self.columns.iter().map(|&c| square(c)).sum::<f64>())
            }
            _ => self.variance,
        }
    }
}

/// What a hyperparameter is to its leaf.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The leaf's variance.
    Variance,
    /// This member of its length-scales.
    LengthScale(usize),
    /// Its shape parameter.
    Shape,
}

/// A covariance function with every value set.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    formula: Formula,
    leaves: Vec<Leaf>,
}

impl Kernel {
    /// The sum of `leaves`.
    ///
    /// # Panics
    /// If there are none.
    pub fn sum(leaves: Vec<Leaf>) -> Self {
        let formula = match leaves.len() {
            0 => panic!("a kernel needs a leaf"),
            1 => Formula::Leaf(0),
            count => Formula::Sum((0..count).map(Formula::Leaf).collect()),
        };
        Self { formula, leaves }
    }

    /// The leaves, as written from left to right.
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// The leaf and role of each hyperparameter, in the order of values and gradients.
    pub fn roles(&self) -> impl Iterator<Item = (usize, Role)> + '_ {
        self.leaves.iter().enumerate().flat_map(|(index, leaf)| leaf.roles().map(move |role| (index, role)))
    }

    /// A name for each hyperparameter, as in `1.se.length_scale[0]`. Leaves and length-scales count from 0.
    pub fn names(&self) -> impl Iterator<Item = String> + '_ {
        self.roles().map(|(index, role)| {
            let leaf = &self.leaves[index];
            let part = match role {
                Role::Variance => "variance".into(),
                Role::LengthScale(_) if leaf.length_scales.len() == 1 => "length_scale".into(),
                Role::LengthScale(k) => format!("length_scale[{k}]"),
                Role::Shape => leaf.family.shape_name().unwrap_or_default().into(),
            };
            format!("{index}.{}.{part}", leaf.family.name())
        })
    }

    /// The hyperparameters.
    pub fn values(&self) -> Vec<f64> {
        let value = |(index, role): (usize, Role)| match role {
            Role::Variance => self.leaves[index].variance,
            Role::LengthScale(k) => self.leaves[index].length_scales[k],
            Role::Shape => self.leaves[index].shape,
        };
        self.roles().map(value).collect()
    }

    /// The same kernel with other hyperparameters.
    pub fn with_values(&self, values: &[f64]) -> Self {
        let mut changed = self.clone();
        for ((index, role), &value) in self.roles().zip(values) {
            let leaf = &mut changed.leaves[index];
            match role {
                Role::Variance => leaf.variance = value,
                Role::LengthScale(k) => leaf.length_scales[k] = value,
                Role::Shape => leaf.shape = value,
            }
        }
        changed
    }

    /// The terms of its outermost sum. Each keeps all the leaves, so that it can use the same [`Points`].
    pub(crate) fn terms(&self) -> Vec<Self> {
        let Formula::Sum(terms) = &self.formula else { return vec![self.clone()] };
        terms.iter().map(|term| Self { formula: term.clone(), leaves: self.leaves.clone() }).collect()
    }

    /// The families in each term of its outermost sum, as in `se_periodic`.
    pub fn term_names(&self) -> Vec<String> {
        let (name, join) = (|leaf: usize| self.leaves[leaf].family.name().into(), |a, b| format!("{a}_{b}"));
        self.terms().iter().map(|term| term.formula.fold::<String>(&name, join, join)).collect()
    }

    /// k(x, x).
    pub fn variance_at(&self, inputs: &[f64]) -> f64 {
        let own = |index: usize| self.leaves[index].own_variance(|c| inputs[c] * inputs[c]);
        self.formula.fold(&own, |a, b| a + b, |a, b| a * b)
    }

    /// A weight for each input, under which Euclidean distance is the kernel's own idea of near: the
    /// leaves' inverse squared length-scales, averaged by variance.
    pub fn metric(&self, inputs: &[Spread]) -> Vec<f64> {
        // (variance, variance × inverse squared length-scale), which multiplies by the product rule.
        let rate = |column: usize, index: usize| {
            let leaf = &self.leaves[index];
            let inverse_square =
                leaf.columns.iter().position(|&c| c == column).map_or(0.0, |k| match leaf.family {
                    Family::Linear | Family::Constant => 1.0,
                    Family::Periodic => (std::f64::consts::TAU / (leaf.shape * leaf.length_scale(k))).powi(2),
                    _ => leaf.length_scale(k).powi(-2),
                });
            (leaf.own_variance(|c| inputs[c].mean_square()), leaf.variance * inverse_square)
        };
        let weight = |column: usize| {
            let (variance, rate) = self.formula.fold(
                &|index| rate(column, index),
                |a, b| (a.0 + b.0, a.1 + b.1),
                |a, b| (a.0 * b.0, a.0 * b.1 + a.1 * b.0),
            );
            (rate / variance).sqrt()
        };
        // Only the ratios matter: the widest input gets a spread of 1, which single precision can hold.
        let weights: Vec<f64> = (0..inputs.len()).map(weight).collect();
        let widest = weights.iter().zip(inputs).map(|(w, s)| w * s.scale()).fold(0.0, f64::max);
        let usable = widest > 0.0 && weights.iter().all(|w| w.is_finite());
        weights.iter().zip(inputs).map(|(w, s)| if usable { w / widest } else { 1.0 / s.scale() }).collect()
    }
}
