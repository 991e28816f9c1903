//! Walks many failures downhill at once. It knows a failure only as a predicate, which it asks about whole batches.

use crate::error::Result;
use rayon::prelude::*;

/// Replaces each item by the first of its `simpler` forms that still fails, until none does. Those come in numbered
/// groups, of which one is tried in a round, and an empty group is the last. `failing` gets the candidates of every item
/// together, each with the index of its item, and gives back those that fail.
pub fn descend<T: Send + Sync>(
    items: &mut [T],
    most_rounds: usize,
    simpler: impl Fn(&T, usize) -> Vec<T> + Sync,
    mut failing: impl FnMut(&[(usize, T)]) -> Result<Vec<Option<T>>>,
) -> Result<()> {
    // The items that may still shrink, each with the group that it tries next.
    let mut open: Vec<(usize, usize)> = (0..items.len()).map(|index| (index, 0)).collect();
    for _ in 0..most_rounds {
        let group =
            |&(index, group): &(usize, usize)| simpler(&items[index], group).into_iter().map(move |it| (index, it));
        let candidates: Vec<(usize, T)> = open.par_iter().flat_map_iter(group).collect();
        if candidates.is_empty() {
            break;
        }
        let mut moved = Vec::new();
        for ((index, _), failure) in candidates.iter().zip(failing(&candidates)?) {
            if let Some(failure) = failure.filter(|_| moved.last() != Some(index)) {
                items[*index] = failure;
                moved.push(*index);
            }
        }
        open.retain(|(index, _)| candidates.iter().any(|(own, _)| own == index));
        open.iter_mut().for_each(|(index, group)| *group = if moved.contains(index) { 0 } else { *group + 1 });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::descend;

    #[test]
    fn the_descent_asks_about_all_items_together_and_ends_at_a_minimum() {
        let (mut items, mut rounds) = ([1000u32, 7, 64], 0);
        let failing = |candidates: &[(usize, u32)]| {
            rounds += 1;
            Ok(candidates.iter().map(|&(index, n)| (n >= [37, 7, 0][index]).then_some(n)).collect())
        };
        descend(
            &mut items,
            24,
            |&n, group| {
                [n / 2, n * 9 / 10, n.saturating_sub(1)].into_iter().filter(|&less| less < n && group == 0).collect()
            },
            failing,
        )
        .unwrap();
        assert_eq!(items, [37, 7, 0]);
        assert!(rounds < 15, "{rounds}");
    }
}
