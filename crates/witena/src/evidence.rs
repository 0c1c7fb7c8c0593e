//! How well a model's hyperparameters explain its training rows.

use witena_core::committee::Committee;

use crate::encoding::queries::Queries;
use crate::settings::refuse;
use crate::{Error, Model, Monitor, Prior, Result, Table, memory};

/// A model's log marginal likelihood, with its 2π term, and the parts that it is made of.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The sum over the modules.
    pub log_evidence: f64,
    /// Each module's term, with an equal share of what a transform of the target adds.
    pub modules: Vec<f64>,
    /// The log density of the model's hyperprior, counted once for each set of hyperparameters; 0 without one.
    pub log_prior: f64,
    /// The hyperparameters' names, in the order of the gradients.
    pub names: Vec<String>,
    /// The gradient of `log_evidence` in the natural logs of the hyperparameters: the sum of the next.
    pub gradient: Vec<f64>,
    /// The gradient of each module's term, in that module's hyperparameters.
    pub module_gradients: Vec<Vec<f64>>,
}

/// The error that training minimises.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Objective {
    /// The sum of the next two.
    pub total: f64,
    /// Minus the summed log evidence.
    pub data: f64,
    /// Minus the log prior.
    pub prior: f64,
    /// The gradient of `total`, in the order of [`Evidence::names`].
    pub gradient: Vec<f64>,
}

impl Model {
    /// The evidence of each module, their sum and its gradient. A basis model has one if its fit was Bayesian.
    pub fn evidence(&self, monitor: &dyn Monitor) -> Result<Evidence> {
        let (names, modules, module_gradients): (Vec<String>, Vec<f64>, Vec<Vec<f64>>);
        if let Some(committee) = self.committee() {
            self.check_modules_fit(committee, 1)?;
            let terms = committee.module_evidence(monitor)?.into_iter();
            (modules, module_gradients) = terms.map(|term| (term.log_evidence, term.gradient)).unzip();
            names = committee.process().names();
        } else {
            let Some((value, gradient)) =
                self.summary.account.log_evidence.zip(self.basis().and_then(|report| report.gradient))
            else {
                return refuse(
                    "a penalised fit has no evidence; give a prior sd, or select by evidence".into(),
                );
            };
            (modules, module_gradients) = (vec![value - self.summary.log_jacobian], vec![gradient.into()]);
            names = ["noise_sd", "prior_sd", "intercept_sd"].map(String::from).into();
        }
        let share = self.summary.log_jacobian / modules.len() as f64;
        let modules: Vec<f64> = modules.iter().map(|term| term + share).collect();
        Ok(Evidence {
            log_evidence: modules.iter().sum(),
            log_prior: self.log_prior(None).0,
            gradient: (0..names.len())
                .map(|a| module_gradients.iter().map(|gradient| gradient[a]).sum())
                .collect(),
            names,
            modules,
            module_gradients,
        })
    }

    /// The error that training minimises, under `prior`, or under the model's own hyperprior if `None`.
    pub fn objective(&self, prior: Option<&dyn Prior>, monitor: &dyn Monitor) -> Result<Objective> {
        Ok(self.objective_from(&self.evidence(monitor)?, prior))
    }

    /// The same, from its [`evidence`](Self::evidence).
    pub fn objective_from(&self, evidence: &Evidence, prior: Option<&dyn Prior>) -> Objective {
        let (log_prior, slopes) = self.log_prior(prior);
        let gradient =
            evidence.gradient.iter().enumerate().map(|(a, slope)| -slope - slopes.get(a).unwrap_or(&0.0));
        Objective {
            total: -evidence.log_evidence - log_prior,
            data: -evidence.log_evidence,
            prior: -log_prior,
            gradient: gradient.collect(),
        }
    }

    /// The log marginal likelihood of all training rows under the model that [`Rule::Bcm`](crate::Rule::Bcm)
    /// assumes for the rows of `queries` as one block. Its time is linear in the training rows.
    pub fn exact_log_evidence(&self, queries: &Table, monitor: &dyn Monitor) -> Result<f64> {
        let Some(committee) = self.committee() else {
            return refuse("the basis model's evidence is exact, and takes no queries".into());
        };
        if !committee.members().processes.is_empty() {
            return refuse("the exact evidence needs shared hyperparameters, and individual training gave each module its own".into());
        }
        let points = Queries::read(self, queries)?.encoded();
        if queries.rows() == 0 {
            return Err(Error::Data(format!(
                "{}: the table has no rows to serve as queries",
                queries.source()
            )));
        }
        memory::check_joint(queries.rows(), &format!("give fewer rows in {}", queries.source()))?;
        self.check_modules_fit(committee, 1)?;
        Ok(committee.exact_log_evidence(&points.each(), monitor)? + self.summary.log_jacobian)
    }

    /// Fails unless there is memory for experts on `joined` modules each.
    pub(crate) fn check_modules_fit(&self, committee: &Committee, joined: usize) -> Result<()> {
        self.check_expert_fits(joined.saturating_mul(committee.members().roster.largest))
    }

    /// The same for experts of `size` rows.
    pub(crate) fn check_expert_fits(&self, size: usize) -> Result<()> {
        memory::check_experts(size, self.summary.rows, "this model's expert", "use a larger machine")
    }

    /// The log density and its gradient, summed over the sets of hyperparameters.
    fn log_prior(&self, prior: Option<&dyn Prior>) -> (f64, Vec<f64>) {
        let own = self.summary.procedure.as_ref().and_then(|procedure| procedure.hyperprior.as_ref());
        let (Some(prior), Some(committee)) = (prior.or(own.map(|own| own as &dyn Prior)), self.committee())
        else {
            return (0.0, Vec::new());
        };
        let individual = &committee.members().processes;
        let (mut sum, mut slopes) = (0.0, vec![0.0; committee.process().values().len()]);
        for process in
            if individual.is_empty() { std::slice::from_ref(committee.process()) } else { individual }
        {
            let (value, gradient) = prior.log_density(&process.logs());
            sum += value;
            slopes.iter_mut().zip(gradient).for_each(|(sum, slope)| *sum += slope);
        }
        (sum, slopes)
    }
}
