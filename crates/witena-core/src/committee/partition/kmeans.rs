//! Lloyd's algorithm, started from the tree's modules. An index of the centres keeps it linear in the rows.

use rayon::prelude::*;

use super::{Module, by_label, tree};
use crate::neighbours::RowIndex;
use crate::{Monitor, Result, Rows, Spread};

const MOST_ROUNDS: usize = 12;

/// Clusters of `size` rows on average. One of more than twice that is cut by the tree, to bound its cost.
pub(super) fn clusters(
    rows: &Rows,
    metric: &[f64],
    size: usize,
    monitor: &dyn Monitor,
) -> Result<Vec<Module>> {
    let mut modules = tree(rows, &rows.positions(), metric, size);
    for _ in 0..MOST_ROUNDS {
        // A centre is held as a row whose target is the number of its cluster.
        let centre = |(number, module): (usize, &Module)| {
            let average = |d: usize| Spread::of(module.iter().map(|&row| rows.inputs(row as usize)[d])).mean;
            (0..rows.dims()).map(average).chain([number as f64]).collect::<Vec<_>>()
        };
        let centres =
            Rows::new(rows.dims(), false, modules.par_iter().enumerate().flat_map_iter(centre).collect());
        let (index, _) = RowIndex::build(&centres, metric.to_vec());
        let arranged = index.all_rows()?;
        let nearest = |row: usize| {
            monitor.check()?;
            Ok(arranged.target(index.nearest(rows.inputs(row), 1, &[])?[0] as usize) as u32)
        };
        let labels: Vec<u32> = (0..rows.len()).into_par_iter().map(nearest).collect::<Result<_>>()?;
        if std::mem::replace(&mut modules, by_label(&labels, u32::cmp)) == modules {
            break;
        }
    }
    let bounded = |module: Module| {
        if module.len() / 2 >= size { tree(rows, &module, metric, size) } else { vec![module] }
    };
    Ok(modules.into_iter().flat_map(bounded).collect())
}
