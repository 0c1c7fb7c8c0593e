//! The same bits, whatever the threads, the batch or a trip through a file.

use witena::{Method, Model, Partition, Predictions, Rule, Settings, Train};

use crate::support::{Data, settings, waves, with};

/// Every kind of model, at sizes that reach each threaded path.
fn cases() -> Vec<(Data, Settings)> {
    let data = |rows| Data::draw(rows, 3, 0, 0.1, waves);
    let classical = |rule, partition, train| {
        (
            data(700),
            with(Method::Committee, |s| {
                (s.rule, s.partition, s.train, s.module_size, s.query_size) =
                    (Some(rule), partition, train, Some(90), Some(1))
            }),
        )
    };
    vec![
        classical(Rule::Bcm, Partition::Kmeans, Train::Individual),
        classical(Rule::Grbcm, Partition::Random, Train::Shared),
        classical(Rule::Nested, Partition::Tree, Train::Shared),
        (Data::draw(20_000, 1, 0, 0.1, |x| x[0].sin()), settings(Method::Basis)),
        (data(400), with(Method::Basis, |settings| settings.basis.prior_sd = Some(1.0))),
        (Data::draw(100, 150, 0, 0.1, waves), settings(Method::Auto)),
        (data(800), settings(Method::Gp)),
        (data(900), settings(Method::Auto)),
        (data(3300), settings(Method::Auto)),
        (data(2500), with(Method::Committee, |settings| settings.module_size = Some(100))),
    ]
}

fn bits(predictions: &Predictions, row: usize) -> [u64; 5] {
    let Predictions { mean, sd, lower, upper, sd_latent, .. } = predictions;
    [mean, sd, lower, upper, sd_latent].map(|column| column[row].to_bits())
}

#[test]
fn one_two_and_seven_threads_give_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    for (data, settings) in cases() {
        let queries = Data::draw(70, data.0[0].len() - 1, 1, 1.0, |_| 0.0);
        let run = |threads: usize| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let (model, path) = (data.fit(&settings), folder.path().join("model"));
                model.save(&path).unwrap();
                (std::fs::read(path).unwrap(), model.predict(&queries.table()).unwrap())
            })
        };
        let alone = run(1);
        assert!(run(2) == alone && run(7) == alone, "{:?}", settings.method);
    }
}

#[test]
fn a_row_predicts_the_same_alone_in_any_batch_and_after_saving() {
    let folder = tempfile::tempdir().unwrap();
    for (data, settings) in cases() {
        let queries = Data::draw(70, data.0[0].len() - 1, 1, 1.0, |_| 0.0);
        let (model, path) = (data.fit(&settings), folder.path().join("model"));
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert_eq!((loaded.summary(), loaded.kernel()), (model.summary(), model.kernel()));

        let together = model.predict(&queries.table()).unwrap();
        let reversed = loaded.predict(&Data(queries.0.iter().rev().cloned().collect()).table()).unwrap();
        for (row, query) in queries.0.iter().enumerate() {
            let alone = loaded.predict(&Data(vec![query.clone()]).table()).unwrap();
            assert_eq!([bits(&alone, 0), bits(&reversed, 69 - row)], [bits(&together, row); 2]);
        }
    }
}

#[test]
fn another_seed_draws_other_modules() {
    let data = Data::draw(3300, 2, 0, 0.1, waves);
    let kernel = |seed| data.fit(&with(Method::Auto, |settings| settings.seed = seed)).kernel();
    assert_ne!(kernel(0), kernel(1));
}
