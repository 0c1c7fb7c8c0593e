//! Maps of the mean and the sd over two inputs, as bands of colour.

use std::fmt::Write;

use witena::{Form, Result};

use crate::axis::{Axis, Scale, round_step};
use crate::chart::{Chart, Figure, Width};
use crate::effects::View;
use crate::errors::some_of;
use crate::format::to_within;
use crate::{Section, target_title};

/// Predictions along each side: where they are dear, and otherwise.
const SIDES: (usize, usize) = (32, 64);

/// The bands are traced on a grid of this many cells a side, between the predictions. A map too busy for its bytes gets a
/// coarser one.
const TRACED: [usize; 4] = [240, 160, 100, 64];
const MOST_BYTES: usize = 90_000;

const MOST_BANDS: f64 = 18.0;

/// A latitude and a longitude among other inputs get maps if they have this share of the importance.
const LEAST_SHARE: f64 = 0.1;

pub fn section(view: &View) -> Result<Option<Section>> {
    let inputs = &view.model.summary().inputs;
    let place = (0..inputs.len()).find_map(|north| match view.form(north) {
        &Form::Latitude(east, _)
            if inputs.len() == 2 || inputs[north].importance + inputs[east].importance >= LEAST_SHARE =>
        {
            Some([east, north])
        }
        _ => None,
    });
    let is_pair = inputs.len() == 2 && !(0..2).any(|input| matches!(view.form(input), Form::Category(_)));
    let Some(pair) = place.or(is_pair.then_some([0, 1])) else { return Ok(None) };
    let ([x, y], side) = (pair.map(|input| view.axis(input)), if view.is_dear() { SIDES.0 } else { SIDES.1 });
    let along = |k: usize| k as f64 / (side - 1) as f64;
    let found = view
        .profile(pair, (0..side * side).map(|at| [x.at(along(at % side)), y.at(along(at / side))]))?
        .predictions;

    // Ground keeps its shape, as far as the page allows.
    let aspect =
        place.map_or(1.0, |_| (y.high - y.low) / (x.high - x.low) / y.at(0.5).to_radians().cos().max(0.1));
    let map = |values: &[f64]| {
        let mut chart =
            Chart::with_room(x.clone(), y.clone(), Width::Half, 50.0 + 320.0 * aspect.clamp(0.5, 1.4), 66.0);
        paint(&mut chart, values, side);
        chart
    };
    let (title, mut doubt) = (target_title(view.model), map(&found.sd_latent));
    let rows = some_of(view.cases).take(600).map(|case| (case.inputs[pair[0]], case.inputs[pair[1]]));
    let rows: Vec<_> =
        rows.filter(|row| (x.low..=x.high).contains(&row.0) && (y.low..=y.high).contains(&row.1)).collect();
    doubt.dots("site halo", rows.iter().copied());
    doubt.dots("site", rows.iter().copied());
    let figures: Vec<Figure> = vec![
        map(&found.mean).finish(format!("Mean of {title}"), "The prediction."),
        doubt.finish(
            format!("Sd of {title}"),
            format!(
                "How unsure the model is of the underlying function, apart from noise.{}",
                if rows.is_empty() { "" } else { " Dots are rows of the data." }
            ),
        ),
    ];
    let others = if inputs.len() > 2 { " The other inputs are held at typical values." } else { "" };
    Ok(Some(Section::new(
        "Maps of the mean and sd",
        format!("Lighter is higher. Trust the left map least where the right one is light.{others}"),
        figures,
    )))
}

/// Fills the plot from `values` on a square grid, row after row from the bottom, and adds the key.
fn paint(chart: &mut Chart, values: &[f64], side: usize) {
    // A few extremes must not take up the colours.
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let scale = Axis::tight(
        "",
        Scale::Linear,
        [sorted[sorted.len() / 200], sorted[sorted.len() - 1 - sorted.len() / 200]],
    );
    let step = round_step((scale.high - scale.low) / MOST_BANDS);
    let edges: Vec<f64> = scale.multiples(step).collect();
    let band_at = |across: f64, up: f64| {
        let [(i, s), (j, t)] =
            [across, up].map(|share| share * (side - 1) as f64).map(|at| (at as usize, at.fract()));
        let row = |j: usize| (1.0 - s) * values[j * side + i] + s * values[j * side + i + 1];
        edges.partition_point(|&edge| edge <= (1.0 - t) * row(j) + t * row(j + 1))
    };
    let [left, right, top, bottom] = chart.frame;
    // Each band is laid over all the lower ones, so that no seam shows between them.
    let trace = |cells: usize| {
        let (mut outlines, centre) =
            (vec![String::new(); edges.len() + 1], |k: usize| (k as f64 + 0.5) / cells as f64);
        let (wide, tall) = ((right - left) / cells as f64, (bottom - top) / cells as f64);
        outlines[0] = format!("M{left:.1} {top}H{right}V{bottom:.1}H{left:.1}Z");
        for j in 0..cells {
            let bands: Vec<usize> = (0..cells).map(|i| band_at(centre(i), centre(j))).collect();
            for (band, outline) in outlines.iter_mut().enumerate().skip(1) {
                let mut start = left;
                for run in bands.chunk_by(|a, b| (*a >= band) == (*b >= band)) {
                    let (length, down) = (wide * run.len() as f64, bottom - j as f64 * tall);
                    if run[0] >= band {
                        let _ = write!(
                            outline,
                            "M{start:.1} {down:.1}h{length:.1}v-{:.1}H{start:.1}",
                            tall + 0.1
                        );
                    }
                    start += length;
                }
            }
        }
        outlines
    };
    let mut traced = TRACED.into_iter().map(trace);
    let outlines = traced
        .find(|outlines| outlines.iter().map(String::len).sum::<usize>() <= MOST_BYTES)
        .unwrap_or_else(|| trace(SIDES.0));

    let tall = (bottom - top) / outlines.len() as f64;
    for (band, outline) in outlines.into_iter().enumerate() {
        let (share, down) = (band as f64 / edges.len().max(1) as f64, bottom - band as f64 * tall);
        chart.shade(outline, share);
        chart.shade(format!("M{} {down:.1}h12v-{tall:.1}h-12Z", right + 10.0), share);
        if let Some(&edge) = edges.get(band).filter(|_| tall > 15.0 || band % 2 == 0) {
            chart.label_at("start", (right + 26.0, down - tall + 4.0), to_within(edge, 1.01 * step));
        }
    }
}
