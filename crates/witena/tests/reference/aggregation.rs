//! `aggregation_*.json`: the pointwise rules and nested kriging.

use witena::{Mean, PredictSettings, Rule, Settings, Silent, Train};

use crate::files::{self, check, list, number, numbers, points, positions, slices, squares, table};

const RULES: [(&str, Rule); 6] = [
    ("poe", Rule::Poe),
    ("gpoe", Rule::Gpoe),
    ("bcm", Rule::BcmPointwise),
    ("rbcm", Rule::Rbcm),
    ("grbcm", Rule::Grbcm),
    ("npae", Rule::Nested),
];

#[test]
fn experts_and_every_rule() {
    for file in ["aggregation_d1", "aggregation_d2"].map(files::load) {
        let (values, rows) = (&file["hyperparameters"], files::rows(&file, None));
        let kernel =
            format!("se(variance={}, length_scale={})", values["signal_variance"], values["length_scales"]);
        let process = files::process(&kernel, rows.dims(), number(&values["noise_variance"]));

        let (mut labels, mut moments) = (vec![0.0; rows.len()], Vec::new());
        for (label, module) in list(&file["module_indices"]).iter().map(positions).enumerate() {
            module.iter().for_each(|&row| labels[row as usize] = label as f64);
            let expert = process.condition(&rows.select(&module), &Silent).unwrap();
            moments.extend(expert.predict(&slices(&points(&file["x_test"])), &Silent).unwrap());
        }
        check("experts", moments.iter().map(|m| m.mean), &file["experts"]["mean"]);
        check(
            "experts",
            moments.iter().map(|m| m.latent_variance + process.noise_variance),
            &file["experts"]["variance"],
        );

        let mut settings = Settings::new("y");
        (settings.kernel, settings.noise_variance) = (kernel.parse().ok(), Some(process.noise_variance));
        (settings.mean, settings.train, settings.module_column) =
            (Mean::Zero, Train::None, Some("module".into()));
        let model =
            witena::fit(&table(&file["x"], &[("y", numbers(&file["y"])), ("module", labels)]), &settings)
                .unwrap();
        for (key, rule) in RULES {
            let mut settings = PredictSettings::default();
            settings.rule = Some(rule);
            let predictions = model.predict_with(&table(&file["x_test"], &[]), &settings, &Silent).unwrap();
            check(key, predictions.mean, &file[key]["mean"]);
            check(key, squares(&predictions.sd), &file[key]["variance"]);
        }
    }
}
