//! The basis model's settings, and fitting it to a table.

use witena_core::Rows;
use witena_core::basis::{self, Basis, MOST_BUMPS, Plan};

use crate::encoding::training::Training;
use crate::settings::{check_count, check_positive, refuse};
use crate::{Account, Error, Monitor, Result, Select, memory};

/// Which rows the basis model holds out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Validation {
    /// Each of this many folds in turn.
    Folds(usize),
    /// Each row in turn, in closed form.
    LeaveOneOut,
    /// The rows that are not zero in this column, which is not an input.
    Column(String),
}

/// The settings of the basis model. Whatever is left out is chosen from the data.
///
/// The fit is Bayesian if the evidence selects or `prior_sd` is given, and otherwise by penalised least squares.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct BasisSettings {
    /// The widths to search: the bumps' sd, as a fraction of the domain.
    pub widths: Vec<f64>,
    /// The penalties to search: multiples of the bumps' squared weights that are added to the squared error.
    pub penalties: Vec<f64>,
    /// The low and high end of every input; each one's own range if `None`.
    pub domain: Option<(f64, f64)>,
    /// How many training rows serve as centres. If `None`, up to 3 inputs get a grid, and more get up to 512 rows.
    pub centres: Option<usize>,
    /// Which rows are held out; 10 folds if `None` and there is a list to search.
    pub validation: Option<Validation>,
    /// Whether folds are runs of the table's rows, and not dealt at random.
    pub no_shuffle: bool,
    /// The sd of the noise.
    pub noise_sd: Option<f64>,
    /// The prior sd of each bump's weight.
    pub prior_sd: Option<f64>,
    /// The prior sd of the intercept; `prior_sd` if `None`.
    pub intercept_sd: Option<f64>,
    /// What chooses. If `None`, the evidence does when an sd is given but no penalty or validation.
    pub select: Option<Select>,
}

impl BasisSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        let sds =
            [("noise sd", self.noise_sd), ("prior sd", self.prior_sd), ("intercept sd", self.intercept_sd)];
        sds.into_iter().try_for_each(|(name, sd)| sd.map_or(Ok(()), |sd| check_positive(name, sd)))?;
        self.widths.iter().try_for_each(|&width| check_positive("width", width))?;
        check_count("number of centres", self.centres)?;
        if let Some(penalty) = self.penalties.iter().find(|penalty| !(0.0..f64::INFINITY).contains(*penalty))
        {
            return refuse(format!("a penalty must be zero or a finite positive number, not {penalty}"));
        }
        if let Some((low, high)) = self.domain.filter(|(low, high)| !(1e-100..=1e101).contains(&(high - low)))
        {
            return refuse(format!(
                "the domain must run from a lower number to a higher, not from {low} to {high}"
            ));
        }
        let (by_evidence, penalised) = (self.select == Some(Select::Evidence), !self.penalties.is_empty());
        let by_rows = penalised || self.validation.is_some() || self.select == Some(Select::Cv);
        let faults = [
            (
                matches!(self.validation, Some(Validation::Folds(0 | 1))),
                "there must be at least 2 folds, or nothing is left to fit",
            ),
            (
                by_evidence && penalised,
                "selection by evidence takes a noise sd and a prior sd, and no penalty",
            ),
            (
                by_evidence && by_rows,
                "selection by evidence holds no rows out, so it takes no folds or validation column",
            ),
            (
                penalised && self.prior_sd.is_some(),
                "a penalty and a prior sd say the same thing; give one of them",
            ),
            (
                by_rows && self.prior_sd.is_some() && self.noise_sd.is_none(),
                "held-out rows choose only the width of a Bayesian fit; give a noise sd too, or select by evidence",
            ),
            (
                by_rows && self.intercept_sd.is_some() && self.prior_sd.is_none(),
                "a penalised fit leaves the intercept free; an intercept sd needs a prior sd too",
            ),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |(_, message)| refuse(message.into()))
    }

    /// Fits `rows`, which came from `training`.
    pub(crate) fn fit(
        &self,
        training: &Training,
        rows: &Rows,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Basis, Account)> {
        let Self { domain, centres, noise_sd, prior_sd, intercept_sd, select, .. } = *self;
        let table = training.table;
        let plan = Plan {
            widths: self.widths.clone(),
            penalties: self.penalties.clone(),
            validation: self.validation.as_ref().map(|validation| validation.on(training)).transpose()?,
            keep_order: self.no_shuffle,
            domain,
            centres,
            noise_sd,
            prior_sd,
            intercept_sd,
            select,
            seed,
        };
        let (bumps, copies) = plan.size(rows.len(), rows.dims(), rayon::current_num_threads());
        let (what, advice) = (
            format!("{}: a basis of {bumps:.0} bumps", table.source()),
            "choose a larger width, or fewer centres or folds",
        );
        if bumps > MOST_BUMPS as f64 {
            return Err(Error::TooLarge(format!(
                "{what} is too large for memory and time, and the limit is {MOST_BUMPS}; {advice}"
            )));
        }
        memory::check(bumps as usize + 2, copies, &what, advice)?;
        basis::fit(rows, &plan, monitor).map_err(|error| match error {
            witena_core::Error::NotPositiveDefinite => Error::Numerical(format!(
                "{}: the rows do not fix every weight, and the prior is too wide beside the noise to do so; choose a smaller prior sd",
                table.source()
            )),
            other => other.into(),
        })
    }
}

impl Validation {
    /// Whichever of the three ways is asked for, if any. Fails if several are.
    pub fn one_of(folds: Option<usize>, leave_one_out: bool, column: Option<String>) -> Result<Option<Self>> {
        let mut asked =
            [folds.map(Self::Folds), leave_one_out.then_some(Self::LeaveOneOut), column.map(Self::Column)]
                .into_iter()
                .flatten();
        match (asked.next(), asked.next()) {
            (only, None) => Ok(only),
            _ => refuse(
                "folds, leave-one-out and a validation column are three ways to hold rows out; choose one"
                    .into(),
            ),
        }
    }

    fn on(&self, training: &Training) -> Result<basis::Validation> {
        let (rows, refuse) = (training.rows(), |cause: String| {
            Err(Error::Data(format!("{}: {cause}", training.table.source())))
        });
        match self {
            Self::Folds(folds) if *folds > rows => {
                refuse(format!("there are more folds ({folds}) than rows ({rows})"))
            }
            Self::Folds(folds) => Ok(basis::Validation::Folds(*folds)),
            Self::LeaveOneOut => Ok(basis::Validation::LeaveOneOut),
            Self::Column(name) => {
                let held: Vec<bool> = training.numbers(name)?.iter().map(|mark| *mark != 0.0).collect();
                match held.iter().filter(|held| **held).count() {
                    0 => refuse(format!(
                        "the validation set is empty, as column `{name}` is zero in every row"
                    )),
                    all if all == rows => refuse(format!(
                        "the validation set leaves no rows to fit, as column `{name}` is zero in none"
                    )),
                    _ => Ok(basis::Validation::Set(held)),
                }
            }
        }
    }
}
