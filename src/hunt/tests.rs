use crate::generate::*;
use crate::oracle::*;
use std::time::*;
#[test]
fn timing() {
    let (mut cases, mut rows) = (0, 0);
    let all = Instant::now();
    for op in crate::ops::all() {
        let t = Instant::now();
        let tr = sweep::trials(op);
        let mut n = 0;
        let mut worst = (0.0, String::new());
        for t in &tr {
            for r in &t.rows {
                n += 1;
                let s = Instant::now();
                let _ = Subject::new(&t.case, r, Flags::default()).allowed(Liberty::AsWritten);
                let e = s.elapsed().as_secs_f64();
                if e > worst.0 {
                    worst = (e, t.case.at(r).to_string())
                }
            }
        }
        cases += tr.len();
        rows += n;
        if t.elapsed().as_secs_f64() > 0.4 {
            eprintln!("{op:?} {} {n} {:?} {worst:?}", tr.len(), t.elapsed());
        }
    }
    let ops: Vec<_> = crate::ops::all().iter().collect();
    eprintln!("{cases} {rows} {:?} batches {}", all.elapsed(), sweep::batches(&ops).len());
    let t = Instant::now();
    let c = super::campaign::Campaign::new(&ops, 1, super::campaign::Strategy::Mixed, true);
    eprintln!("{:?} {:#?}", t.elapsed(), c.coverage(500).iter().map(|c| format!("{c:?}")).collect::<Vec<_>>());
    for b in 0..8 {
        let t = Instant::now();
        let cs = c.cases(b);
        let g = t.elapsed();
        let mut n = 0;
        let mut ok = 0;
        for (i, x) in cs.iter().enumerate() {
            if i % 250 == 0 && b < 4 {
                eprintln!("   {x}");
            }
            let t = inputs::fill(x.clone());
            let mut any = false;
            for r in &t.rows {
                n += 1;
                any |= Subject::new(&t.case, r, Flags::default()).allowed(Liberty::AsWritten).is_ok();
            }
            ok += any as usize;
        }
        eprintln!("{b}: {} cases {ok} ok {n} rows gen {g:?} all {:?}", cs.len(), t.elapsed());
    }
}
