//! Gross outliers in the target, such as a slipped decimal point or a code for "missing".
//!
//! One of them can make a Gaussian process take everything else for noise. The test is strict, so that heavy
//! tails and narrow peaks pass it. Outliers are few; each lies far outside the targets around it; a clear gap
//! parts them from the most unusual other row; and the rows next to them are ordinary.

use crate::Rows;
use crate::neighbours::{LEAF_ROWS, tree_order};

/// At most one row in this many is an outlier.
const RAREST: usize = 16;

/// The least distance from the local median, in local widths. A Gaussian's width is about 2.5 sds.
const GROSS: f64 = 2.5;

/// How many times as unusual as any other row the least outlier must be. A heavy tail often throws one row far
/// out but seldom several, so k outliers need the kth root of the second number too.
const GAP: f64 = 2.0;
const LONE_GAP: f64 = 6.0;

/// The rows next to a suspect that are asked whether it is the top of a real peak.
const WITNESSES: usize = 4;

/// The positions of the gross outliers, in order.
pub fn find(rows: &Rows) -> Vec<u32> {
    if rows.len() < RAREST {
        return Vec::new();
    }
    let metric: Vec<f64> = rows.input_spreads().iter().map(|spread| 1.0 / spread.scale()).collect();
    let order = tree_order(rows, &metric, LEAF_ROWS);
    let leaves = (order.len() / LEAF_ROWS).max(1);
    // The last whole leaf takes in the rows that are left over.
    let leaf = |number: usize| {
        &order[number * LEAF_ROWS..if number + 1 == leaves { order.len() } else { (number + 1) * LEAF_ROWS }]
    };
    let middles: Vec<_> =
        (0..leaves).map(|number| middle(leaf(number).iter().map(|&row| rows.target(row as usize)))).collect();
    let mut widths: Vec<f64> = middles.iter().map(|&(_, width)| width).collect();
    let (_, &mut wide, _) = widths.select_nth_unstable_by(leaves * 9 / 10, f64::total_cmp);
    if wide == 0.0 {
        return Vec::new();
    }

    // Places in `order` name rows from here on.
    let leaf_of = |place: usize| (place / LEAF_ROWS).min(leaves - 1);
    let offset = |place: usize| rows.target(order[place] as usize) - middles[leaf_of(place)].0;
    let size = |place: usize| offset(place).abs() / middles[leaf_of(place)].1.max(wide);
    let leans = |other: usize, towards: usize| offset(other) * offset(towards).signum() > wide;
    let mut suspects = standing_apart((0..order.len()).map(size));
    // A pole or a ridge along one input has its shoulders along that input, however far off they are in others.
    let on_ridge = |&place: &usize| {
        let beside = |d: usize| {
            let apart = |other: usize| {
                (rows.inputs(order[other] as usize)[d] - rows.inputs(order[place] as usize)[d]).abs()
            };
            let mut others: Vec<_> =
                (0..order.len()).filter(|&other| other != place).map(|other| (apart(other), other)).collect();
            let (nearest, ..) = others.select_nth_unstable_by(2, |a, b| a.0.total_cmp(&b.0));
            nearest.iter().all(|&(_, other)| leans(other, place))
        };
        (0..rows.dims()).any(beside)
    };
    if suspects.first().is_some_and(on_ridge) {
        return Vec::new();
    }
    suspects.sort_unstable();

    let witnesses = |place: usize| {
        let axes =
            |other: usize| rows.inputs(order[other] as usize).iter().zip(rows.inputs(order[place] as usize));
        let distance = |other: usize| {
            axes(other).zip(&metric).map(|((a, b), weight)| ((a - b) * weight).powi(2)).sum::<f64>()
        };
        let around = place.saturating_sub(2 * LEAF_ROWS)..order.len().min(place + 2 * LEAF_ROWS);
        let mut others: Vec<_> =
            around.filter(|&other| other != place).map(|other| (distance(other), other)).collect();
        others.sort_by(|a, b| a.0.total_cmp(&b.0));
        let leaning = move |&(_, other): &(f64, usize)| leans(other, place);
        others
            .into_iter()
            .take(WITNESSES)
            .filter(leaning)
            .map(|(_, other)| suspects.binary_search(&other).is_ok())
    };
    // Two outliers may meet by chance, but if most suspects have met one they are a feature of the place.
    if 2 * suspects.iter().filter(|&&place| witnesses(place).any(|suspect| suspect)).count() > suspects.len()
    {
        return Vec::new();
    }
    let alone = suspects.iter().filter(|&&place| witnesses(place).all(|suspect| suspect));
    let mut found: Vec<u32> = alone.map(|&place| order[place]).collect();
    found.sort_unstable();
    found
}

/// The places of the greatest `sizes`, down to the last clear gap.
fn standing_apart(sizes: impl ExactSizeIterator<Item = f64>) -> Vec<usize> {
    let most = sizes.len() / RAREST;
    let mut ranked: Vec<_> = sizes.zip(0..).collect();
    let falling = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
    ranked.select_nth_unstable_by(most, falling).0.sort_by(falling);
    let above_gap = |&count: &usize| {
        let gap = LONE_GAP.powf(1.0 / count as f64).max(GAP);
        ranked[count - 1].0 > GROSS.max(gap * ranked[count].0)
    };
    ranked[..(1..=most).rev().find(above_gap).unwrap_or(0)].iter().map(|&(_, place)| place).collect()
}

/// The median, and the width that holds all but the outer sixth on each side.
fn middle(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    let outer = values.len() / 6;
    (values[values.len() / 2], values[values.len() - 1 - outer] - values[outer])
}
