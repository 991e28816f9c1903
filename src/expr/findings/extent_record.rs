//! A finding's extent as it is stored.

use crate::error::{Error, Result};
use crate::expr::lang::{Case, Value, parse_value};
use crate::finding::{FailingRange, FailingRangeRecord};

pub fn of(reach: &FailingRange, case: &Case) -> FailingRangeRecord {
    let ends = |(first, last): &(Value, Value)| [first.exact_text(), last.exact_text()];
    let FailingRange { leaf, tried, wrong, .. } = *reach;
    FailingRangeRecord {
        leaf,
        text: case.leaf_texts().into_iter().nth(leaf),
        tried,
        wrong,
        range: ends(&reach.range),
        right: reach.right.iter().map(|it| it.exact_text()).collect(),
        other_ranges: reach.other_ranges.iter().map(ends).collect(),
    }
}

fn to_reach(record: &FailingRangeRecord, case: &Case, leaf: usize) -> Result<FailingRange> {
    let lacking = || Error::Input(format!("`extent` names leaf {leaf}, which the case lacks"));
    let ty = case.leaves.get(leaf).ok_or_else(lacking)?.ty;
    let value = |text: &String| parse_value(text, ty).map_err(Error::Input);
    let ends = |[first, last]: &[String; 2]| Ok((value(first)?, value(last)?));
    Ok(FailingRange {
        leaf,
        tried: record.tried,
        wrong: record.wrong,
        range: ends(&record.range)?,
        right: record.right.iter().map(value).collect::<Result<_>>()?,
        other_ranges: record.other_ranges.iter().map(ends).collect::<Result<_>>()?,
    })
}

pub fn read(records: &[FailingRangeRecord], case: &Case) -> Result<Vec<FailingRange>> {
    if records.iter().all(|record| record.text.is_some()) {
        return records.iter().map(|record| to_reach(record, case, record.leaf)).collect();
    }
    // Records without `text` may number the leaves otherwise: a literal that stands twice may be one leaf, and the
    // two literals of a pair may be two. Each range holds its leaf's own value, which shows the numbering.
    let (all, texts): (Vec<usize>, _) = ((0..case.leaves.len()).collect(), case.leaf_texts());
    let distinct: Vec<usize> = all.iter().copied().filter(|&leaf| !texts[..leaf].contains(&texts[leaf])).collect();
    let placed = |record: &FailingRangeRecord, leaf: usize| {
        to_reach(record, case, leaf).ok().filter(|reach| reach.takes_in(case.leaves[leaf].value_or_zero()))
    };
    let numbered = |leaves: &Vec<usize>| records.iter().map(|it| placed(it, *leaves.get(it.leaf)?)).collect();
    let numberings = if records.len() <= distinct.len() { [&distinct, &all] } else { [&all, &distinct] };
    Ok(numberings.into_iter().find_map(numbered).unwrap_or_else(|| {
        let mut next = 0;
        let in_order =
            |record| (next..all.len()).find_map(|leaf| placed(record, leaf)).inspect(|it| next = it.leaf + 1);
        records.iter().filter_map(in_order).collect()
    }))
}
