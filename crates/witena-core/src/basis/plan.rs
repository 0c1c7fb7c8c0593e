//! What to fit, and the lists that are searched when the user gives none.

use serde::{Deserialize, Serialize};

use super::bumps::{Bumps, grid_count};
use crate::Rows;
use crate::neighbours::{LEAF_ROWS, tree_order};

/// Past this, one decomposition takes many minutes.
pub const MOST_BUMPS: usize = 10_000;

/// A grid in more inputs than this would have too many bumps at any width.
const GRID_DIMS: usize = 3;

/// The most bumps at a width that the user did not ask for.
const DEFAULT_BUMPS: usize = 750;
const DEFAULT_CENTRES: usize = 512;

/// Rows that are no centre are the ones that show how the model fares on new rows.
const ROWS_PER_CENTRE: usize = 3;

const DEFAULT_FOLDS: usize = 10;

/// One over each default width of a grid.
const GRID_STEPS: [f64; 14] =
    [2.0, 3.0, 4.0, 5.0, 8.0, 12.5, 20.0, 32.0, 50.0, 80.0, 125.0, 200.0, 320.0, 500.0];

/// Default widths of bumps at rows, over the square root of the number of inputs.
const ROW_WIDTHS: [f64; 7] = [1.0, 0.6, 0.4, 0.25, 0.16, 0.1, 0.06];

/// What chooses among widths and penalties.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Select {
    /// The least squared error on held-out rows
    Cv,
    /// The greatest marginal likelihood
    Evidence,
}

/// Which rows are held out.
#[derive(Debug, Clone, PartialEq)]
pub enum Validation {
    /// Each of this many folds in turn: from 2 to the number of rows.
    Folds(usize),
    /// Each row in turn, in closed form.
    LeaveOneOut,
    /// The rows marked `true`, of which there must be some but not all.
    Set(Vec<bool>),
}

/// A fit of the basis model. Whatever is left out is chosen from the data.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    /// The widths to search.
    pub widths: Vec<f64>,
    /// The penalties to search.
    pub penalties: Vec<f64>,
    /// The domain of every input.
    pub domain: Option<(f64, f64)>,
    /// How many training rows serve as centres, in place of a grid.
    pub centres: Option<usize>,
    /// Which rows are held out.
    pub validation: Option<Validation>,
    /// Whether folds are runs of the rows as they stand, and not dealt at random.
    pub keep_order: bool,
    /// The sd of the noise.
    pub noise_sd: Option<f64>,
    /// The prior sd of each bump's weight.
    pub prior_sd: Option<f64>,
    /// The prior sd of the intercept; that of the bumps if `None`.
    pub intercept_sd: Option<f64>,
    /// What chooses.
    pub select: Option<Select>,
    /// Seeds the folds.
    pub seed: u64,
}

impl Plan {
    /// What chooses: by default, the evidence if an sd is given and nothing speaks of held-out rows.
    pub fn selection(&self) -> Select {
        let bayesian = self.noise_sd.or(self.prior_sd).or(self.intercept_sd).is_some();
        let by_evidence = bayesian && self.penalties.is_empty() && self.validation.is_none();
        self.select.unwrap_or(if by_evidence { Select::Evidence } else { Select::Cv })
    }

    /// The most bumps at any width, and the most matrices of that size that are held at once on `threads`.
    pub fn size(&self, rows: usize, dims: usize, threads: usize) -> (f64, usize) {
        let bumps = self
            .widths(rows, dims)
            .into_iter()
            .map(|width| self.bump_count(width, rows, dims))
            .fold(0.0, f64::max);
        let folds = match self.validation(rows, dims).as_deref() {
            Some(&Validation::Folds(folds)) => folds,
            _ => 2,
        };
        (bumps, folds + 12 * threads.min(folds))
    }

    pub(super) fn widths(&self, rows: usize, dims: usize) -> Vec<f64> {
        if !self.widths.is_empty() {
            return self.widths.clone();
        }
        if self.centre_count(rows, dims).is_some() {
            return ROW_WIDTHS
                .map(|width| (100.0 * width * (dims.max(1) as f64).sqrt()).round() / 100.0)
                .into();
        }
        let affordable =
            |step: &f64| self.bump_count(1.0 / step, rows, dims) <= DEFAULT_BUMPS.min(2 * rows) as f64;
        let count = GRID_STEPS.into_iter().take_while(affordable).count();
        GRID_STEPS[..if dims == 0 { 1 } else { count.max(3) }].iter().map(|step| 1.0 / step).collect()
    }

    /// Given sds fix the penalty. The default is every power of ten from about 1e-8 per row up to 100.
    pub(super) fn penalties(&self, rows: usize) -> Vec<f64> {
        match self.noise_sd.zip(self.prior_sd) {
            Some((noise, prior)) => vec![(noise / prior).powi(2)],
            None if self.penalties.is_empty() => {
                (rows.ilog10() as i32 - 8..=2).map(|power| 10f64.powi(power)).collect()
            }
            None => self.penalties.clone(),
        }
    }

    /// The held-out rows, if there is anything to choose by them or the user named any.
    pub(super) fn validation(&self, rows: usize, dims: usize) -> Option<std::borrow::Cow<'_, Validation>> {
        use std::borrow::Cow::{Borrowed, Owned};
        let choices = self.widths(rows, dims).len() * self.penalties(rows).len();
        match &self.validation {
            None if choices == 1 || self.selection() == Select::Evidence => None,
            None if rows <= DEFAULT_FOLDS => Some(Owned(Validation::LeaveOneOut)),
            None => Some(Owned(Validation::Folds(DEFAULT_FOLDS))),
            Some(Validation::Folds(folds)) if *folds == rows => Some(Owned(Validation::LeaveOneOut)),
            Some(given) => Some(Borrowed(given)),
        }
    }

    /// How many rows serve as centres; `None` for a grid.
    pub(super) fn centre_count(&self, rows: usize, dims: usize) -> Option<usize> {
        self.centres
            .or((dims > GRID_DIMS).then_some(DEFAULT_CENTRES.min(rows.div_ceil(ROWS_PER_CENTRE))))
            .map(|count| count.min(rows))
    }

    /// The bumps at each width, for `rows` in the unit domain. Centres at rows are spread as the rows are.
    pub(super) fn bumps(&self, rows: &Rows) -> Vec<Bumps> {
        let (len, dims) = (rows.len(), rows.dims());
        let centres: Option<Vec<f64>> = self.centre_count(len, dims).map(|count| {
            let order = tree_order(rows, &vec![1.0; dims], LEAF_ROWS);
            (0..count)
                .flat_map(|k| rows.inputs(order[(2 * k + 1) * len / (2 * count)] as usize))
                .copied()
                .collect()
        });
        let at = |width| {
            centres
                .clone()
                .map_or_else(|| Bumps::grid(dims, width), |centres| Bumps::new(dims, width, centres))
        };
        self.widths(len, dims).into_iter().map(at).collect()
    }

    fn bump_count(&self, width: f64, rows: usize, dims: usize) -> f64 {
        self.centre_count(rows, dims).map_or(grid_count(width).powi(dims.max(1) as i32), |count| count as f64)
    }
}
