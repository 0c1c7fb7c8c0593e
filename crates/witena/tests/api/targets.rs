//! Several targets in one file.

use witena::{Bundle, Method, Model, Silent};

use crate::support::{Data, METHODS, settings, waves, with};

#[test]
fn each_target_gets_the_model_that_it_would_get_alone() {
    let data = Data::draw(120, 2, 0, 0.1, waves)
        .map(|row| vec![row[0], row[1], if row[0] < 0.1 { f64::NAN } else { 2.0 * row[2] + row[0] }, row[2]]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for method in METHODS {
        let models =
            witena::fit_each(&data.table(), &settings(method), &["y".into(), "x2".into()], &Silent).unwrap();
        models.save(file.path(), &Silent).unwrap();
        for (model, (target, other)) in
            Bundle::load(file.path()).unwrap().iter().zip([("y", "x2"), ("x2", "y")])
        {
            let alone = data.fit(&with(method, |settings| {
                (settings.target, settings.ignore) = (target.into(), vec![other.into()])
            }));
            assert_eq!(model.predict(&data.table()).unwrap(), alone.predict(&data.table()).unwrap());
        }
    }
    assert!(Model::load(file.path()).unwrap_err().to_string().contains("models for 2 targets"));
    let error = witena::fit_each(&data.table(), &settings(Method::Auto), &["y".into(), "Y".into()], &Silent)
        .unwrap_err();
    assert!(error.to_string().contains("`Y` is named twice"), "{error}");
}
