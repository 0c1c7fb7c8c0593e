//! `committee_*.json`: the Bayesian Committee Machine toolbox.

use std::f64::consts::{LN_2, TAU};

use serde_json::Value;
use witena::{Mean, Method, Model, Partition, PredictSettings, Prior, Rule, Settings, Silent, Train};
use witena_core::committee::{Committee, Members, Neighbours, Origin};
use witena_core::expert::Process;
use witena_core::neighbours::RowIndex;

use crate::files::{self, check, list, number, numbers, points, positions, slices, squares, table};

const SHARED: [&str; 5] = ["hyperprior_d3", "ratquad_d1", "ratquad_d3", "sqexp_d1", "sqexp_d5"];

/// One file. Our hyperparameters are the constant, the signal variance, the length-scales, any alpha, and the noise.
struct Case {
    name: &'static str,
    file: Value,
    dims: usize,
}

fn expression(hyperparameters: &Value) -> (String, f64) {
    let natural = &hyperparameters["natural"];
    let (constant, signal, scales) =
        (&natural["constant_variance"], &natural["signal_variance"], &natural["length_scales"]);
    let leaf = natural.get("alpha").map_or("se(".into(), |alpha| format!("rq(alpha={alpha}, "));
    (
        format!("constant(variance={constant}) + {leaf}variance={signal}, length_scale={scales})"),
        number(&natural["noise_variance"]),
    )
}

/// The original's error: minus the log evidence, without the 2π term.
fn edata(log_evidence: f64, rows: usize) -> f64 {
    -log_evidence - 0.5 * rows as f64 * TAU.ln()
}

impl Case {
    fn new(name: &'static str) -> Self {
        let file = files::load(&format!("committee_{name}"));
        Self { name, dims: list(&file["x"][0]).len(), file }
    }

    fn rows(&self) -> usize {
        list(&self.file["y"]).len()
    }

    fn modules(&self) -> Vec<Vec<u32>> {
        list(&self.file["module_indices"]).iter().map(positions).collect()
    }

    fn process(&self, hyperparameters: &Value) -> Process {
        let (kernel, noise) = expression(hyperparameters);
        files::process(&kernel, self.dims, noise)
    }

    fn fit(&self, hyperparameters: &Value, train: Train, prior: &dyn Prior) -> Model {
        let (mut settings, (kernel, noise)) = (Settings::new("y"), expression(hyperparameters));
        (settings.method, settings.mean, settings.train) = (Method::Committee, Mean::Zero, train);
        (settings.kernel, settings.noise_variance) = (kernel.parse().ok(), Some(noise));
        let mut columns = vec![("y", numbers(&self.file["y"]))];
        if let Some(assignment) = self.file.get("assignment") {
            columns.push(("module", numbers(assignment)));
            settings.module_column = Some("module".into());
        } else {
            (settings.partition, settings.module_size) =
                (Partition::Consecutive, Some(number(&self.file["module_size"]) as usize));
        }
        witena::fit_with_prior(&table(&self.file["x"], &columns), &settings, prior, &Silent).unwrap()
    }

    fn fixed(&self) -> Model {
        self.fit(&self.file["hyperparameters"], Train::None, &self.prior(1))
    }

    /// Netlab's coordinates of `logs`, each with its derivatives in them.
    fn packed(&self, logs: &[f64]) -> Vec<(f64, Vec<(usize, f64)>)> {
        let (noise, alpha) = (logs.len() - 1, Some(2 + self.dims).filter(|&place| place + 1 < logs.len()));
        let above_floor = logs[noise].exp() - number(&self.file["min_noise"]);
        let weight = |scale: usize| match alpha {
            Some(alpha) => (-2.0 * logs[scale] - logs[alpha] - LN_2, vec![(scale, -2.0), (alpha, -1.0)]),
            None => (-2.0 * logs[scale], vec![(scale, -2.0)]),
        };
        let plain = |place: usize| (logs[place], vec![(place, 1.0)]);
        let leading = [plain(0), (above_floor.ln(), vec![(noise, logs[noise].exp() / above_floor)])];
        leading
            .into_iter()
            .chain((2..2 + self.dims).map(weight))
            .chain([plain(1)])
            .chain(alpha.map(plain))
            .collect()
    }

    /// A gradient in our logs, as one in Netlab's coordinates.
    fn packed_gradient(&self, logs: &[f64], gradient: &[f64]) -> Vec<f64> {
        use faer::linalg::solvers::Solve;
        let mut transposed = faer::Mat::<f64>::zeros(logs.len(), logs.len());
        for (p, (_, slopes)) in self.packed(logs).into_iter().enumerate() {
            slopes.into_iter().for_each(|(a, slope)| transposed[(a, p)] = slope);
        }
        transposed.partial_piv_lu().solve(faer::ColRef::from_slice(gradient)).iter().copied().collect()
    }

    /// The original's prior, counted `times` over: a Gaussian on Netlab's coordinates, without its constant.
    fn prior(&self, times: usize) -> impl Prior {
        move |logs: &[f64]| {
            let (mut value, mut gradient) = (0.0, vec![0.0; logs.len()]);
            if let Some(prior) = self.file.get("hyperprior") {
                let precision = times as f64 / number(&prior["variance"]);
                for (packed, slopes) in self.packed(logs) {
                    let deviation = packed - number(&prior["mean"]);
                    value -= 0.5 * precision * deviation * deviation;
                    slopes.into_iter().for_each(|(a, slope)| gradient[a] -= precision * deviation * slope);
                }
            }
            (value, gradient)
        }
    }

    /// The original's `eprior` from our prior part, which is divided by the variance.
    fn eprior(&self, prior_part: f64) -> f64 {
        prior_part * self.file.get("hyperprior").map_or(0.0, |prior| number(&prior["variance"]))
    }

    /// `gperr` and `gpgrad`, from each module's hyperparameters, evidence and gradient.
    fn check_modules(&self, terms: &[(Process, f64, Vec<f64>)]) {
        let (mut data, mut priors, mut gradients) = (Vec::new(), Vec::new(), Vec::new());
        for ((process, evidence, gradient), module) in terms.iter().zip(self.modules()) {
            let (log_prior, slopes) = self.prior(1).log_density(&process.logs());
            data.push(edata(*evidence, module.len()));
            priors.push(-log_prior);
            gradients.extend(self.packed_gradient(
                &process.logs(),
                &gradient.iter().zip(slopes).map(|(a, b)| -a - b).collect::<Vec<_>>(),
            ));
        }
        let expected = &self.file["gperr"];
        check(self.name, data.iter().zip(&priors).map(|(a, b)| a + b), &expected["e"]);
        check(self.name, data, &expected["edata"]);
        check(self.name, priors.into_iter().map(|part| self.eprior(part)), &expected["eprior"]);
        check(self.name, gradients, &self.file["gpgrad"]);
    }

    /// The exact process on `rows` against `expected`'s moments. Returns its log evidence.
    fn check_exact(&self, process: &Process, rows: &[u32], expected: &Value) -> f64 {
        let posterior = process.condition(&files::rows(&self.file, None).select(rows), &Silent).unwrap();
        let moments = posterior.predict(&slices(&points(&self.file["x_test"])), &Silent).unwrap();
        check(self.name, moments.iter().map(|m| m.mean), &expected["mean"]);
        check(self.name, moments.iter().map(|m| m.latent_variance), &expected["variance"]);
        posterior.log_evidence()
    }

    /// A committee whose modules have the listed hyperparameters.
    fn individual(&self, hyperparameters: &Value) -> Committee {
        let processes: Vec<_> = list(hyperparameters).iter().map(|own| self.process(own)).collect();
        let (index, positions) = RowIndex::build(&files::rows(&self.file, None), vec![1.0; self.dims]);
        let members = Members {
            processes: processes.clone(),
            ..Members::listed(&self.modules(), &positions, Origin::Column, 0)
        };
        Committee::new(processes[0].clone(), index, members, Neighbours::fixed(1), None)
    }
}

#[test]
fn errors_and_gradients() {
    for case in SHARED.map(Case::new) {
        let (name, file, model) = (case.name, &case.file, case.fixed());
        let (process, evidence) = (case.process(&file["hyperparameters"]), model.evidence(&Silent).unwrap());
        check(
            name,
            case.packed(&process.logs()).into_iter().map(|packed| packed.0),
            &serde_json::json!({"value": file["hyperparameters"]["packed"], "tolerance": 1e-12}),
        );
        let terms = evidence.modules.iter().zip(&evidence.module_gradients);
        case.check_modules(
            &terms.map(|(value, gradient)| (process.clone(), *value, gradient.clone())).collect::<Vec<_>>(),
        );

        let objective = model.objective(Some(&case.prior(model.modules())), &Silent).unwrap();
        check(name, [edata(-objective.total, case.rows())], &file["bcmerr"]["e"]);
        check(name, [edata(-objective.data, case.rows())], &file["bcmerr"]["edata"]);
        check(name, [case.eprior(objective.prior)], &file["bcmerr"]["eprior"]);
        check(name, case.packed_gradient(&process.logs(), &objective.gradient), &file["bcmgrad"]);

        let mut natural = evidence.gradient;
        let last = natural.len() - 1;
        natural.swap(1, last);
        natural[2 + case.dims..].rotate_right(1);
        check(name, natural.iter().map(|slope| -slope), &file["edata_gradient_log_natural"]);
    }
}

#[test]
fn joint_predictions_and_exact_evidence() {
    for case in SHARED.map(Case::new) {
        let (model, queries) = (case.fixed(), &case.file["x_test"]);
        for expected in list(&case.file["bcmfwd"]) {
            let mut settings = PredictSettings::default();
            (settings.rule, settings.query_size) =
                (Some(Rule::Bcm), Some(number(&expected["query_size"]) as usize));
            let predictions = model.predict_with(&table(queries, &[]), &settings, &Silent).unwrap();
            check(case.name, predictions.mean, &expected["mean"]);
            check(case.name, squares(&predictions.sd_latent), &expected["variance"]);
            check(
                case.name,
                squares(&predictions.sd).map(|noisy| noisy - model.noise_variance()),
                &expected["variance"],
            );
        }
        for expected in list(&case.file["exact_evidence"]) {
            let first = table(&list(queries)[..number(&expected["n_query"]) as usize].into(), &[]);
            check(
                case.name,
                [edata(model.exact_log_evidence(&first, &Silent).unwrap(), case.rows())],
                &expected["e"],
            );
        }
    }
}

#[test]
fn exact_processes() {
    for case in SHARED.map(Case::new) {
        let (process, modules) = (case.process(&case.file["hyperparameters"]), case.modules());
        case.check_exact(&process, &modules[0], &case.file["gpfwd_first_module"]);
        let evidence = case.check_exact(&process, &modules.concat(), &case.file["full_gp"]);
        check(case.name, [edata(evidence, case.rows())], &case.file["full_gp"]["edata"]);
    }
}

#[test]
fn modules_with_their_own_hyperparameters() {
    let case = Case::new("per_module_d3");
    let (name, file, committee) =
        (case.name, &case.file, case.individual(&case.file["module_hyperparameters"]));
    let terms = committee.members().processes.iter().zip(committee.module_evidence(&Silent).unwrap());
    let terms: Vec<_> =
        terms.map(|(process, term)| (process.clone(), term.log_evidence, term.gradient)).collect();
    case.check_modules(&terms);
    case.check_exact(&terms[0].0, &case.modules()[0], &file["gpfwd_first_module"]);
    let total = edata(terms.iter().map(|term| term.1).sum(), case.rows());
    [("e", total), ("edata", total), ("eprior", 0.0)]
        .into_iter()
        .for_each(|(key, got)| check(name, [got], &file["bcmerr"][key]));
    let gradients: Vec<_> =
        terms.iter().map(|(process, _, gradient)| case.packed_gradient(&process.logs(), gradient)).collect();
    check(
        name,
        (0..gradients[0].len()).map(|p| -gradients.iter().map(|gradient| gradient[p]).sum::<f64>()),
        &file["bcmgrad"],
    );

    for expected in list(&file["bcmfwd"]) {
        let size = number(&expected["query_size"]) as usize;
        let answers = committee.predict(&slices(&points(&file["x_test"])), Rule::Bcm, size, &Silent).unwrap();
        check(name, answers.iter().map(|answer| answer.mean), &expected["mean"]);
        check(name, answers.iter().map(|answer| answer.latent_variance), &expected["variance"]);
    }
}

/// The original stops early, so its error is an upper bound on ours.
#[test]
fn training_gets_at_least_as_low() {
    for case in SHARED.into_iter().chain(["per_module_d3"]).map(Case::new) {
        let modules = case.modules();
        for (key, train, times) in
            [("shared", Train::Shared, modules.len()), ("individual", Train::Individual, 1)]
        {
            let Some(expected) = case.file["bcmtrain"].get(key) else { continue };
            let each = |value: &Value| {
                if value.is_array() { value.clone() } else { vec![value.clone(); modules.len()].into() }
            };
            let reached = case.individual(&each(&expected["reached"]));
            let terms = reached
                .module_evidence(&Silent)
                .unwrap()
                .into_iter()
                .zip(&reached.members().processes)
                .zip(&modules);
            let errors: Vec<f64> = terms
                .map(|((term, process), module)| {
                    edata(term.log_evidence + case.prior(1).log_density(&process.logs()).0, module.len())
                })
                .collect();
            check(case.name, [errors.iter().sum()], &expected["e"]);
            expected.get("module_e").inspect(|expected| check(case.name, errors, expected));

            let prior = case.prior(times);
            let model = case.fit(&each(&expected["start"])[0], train, &prior);
            let (ours, theirs) =
                (edata(-model.objective(Some(&prior), &Silent).unwrap().total, case.rows()), &expected["e"]);
            assert!(
                ours <= number(&theirs["value"]) + number(&theirs["tolerance"]),
                "{} {key}: {ours}",
                case.name
            );
        }
    }
}
