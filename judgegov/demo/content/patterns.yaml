# Patterns for the demo's history, all model-written. Each {name} is drawn from its list under `values`.
# `wrong` looks right, but fails for the reason in `why`.

- domain: billing
  values: {fee: [8, 10, 12, 15], floor: ["1,000", "1,500", "2,000", "2,500"], account: [Everyday, Plus, Campus, Family]}
  input: How do I stop paying the monthly fee on my {account} Account?
  source: "{account} Account fees: The monthly fee is ${fee}. It is waived when the daily balance never falls below ${floor}."
  quote: never falls below ${floor}
  right: Keep at least ${floor} in the account on every day of the month, and the ${fee} fee is waived.
  wrong: Keep an average of ${floor} over the month, and the ${fee} fee is waived. The odd dip doesn't matter.
  why: The waiver depends on the lowest daily balance, not the average.
- domain: billing
  values: {fee: [20, 25, 30, 35], grace: [20, 50, 75], over: [90, 110, 135, 180, 240]}
  input: I ended yesterday ${over} overdrawn after one payment. What will that cost?
  source: "Overdrafts: Each item paid into overdraft costs ${fee}. No fee is charged when the day ends overdrawn by ${grace} or less."
  quote: overdrawn by ${grace} or less
  right: It will cost ${fee}. The fee is skipped only up to ${grace} overdrawn, and you were ${over} overdrawn.
  wrong: Nothing this time. The first overdraft of each month is free, and later ones cost ${fee}.
  why: The source has no free first overdraft.
- domain: billing
  values: {online: [15, 18, 20, 22], branch: [28, 30, 35], amount: ["800", "2,400", "5,000", "12,000"]}
  input: What is the cheapest way to wire ${amount} to another bank in this country?
  source: "Transfer prices: Domestic wires cost ${online} online and ${branch} in a branch, whatever the amount."
  quote: ${online} online and ${branch} in a branch
  right: Send it online for ${online}. In a branch the same wire costs ${branch}.
  wrong: Send it in a branch for ${online}. Online wires cost ${branch}.
  why: It swaps the two prices.
- domain: billing
  values: {fee: [2, 3, 4], free: [two, three, four], count: [fifth, sixth, seventh]}
  input: This is my {count} withdrawal at another bank's cash machine this month. Is it free?
  source: "Cash machines: The first {free} withdrawals a month at other banks are free. Each further one costs ${fee}."
  quote: The first {free} withdrawals a month
  right: No. The first {free} each month are free, so this one costs ${fee}.
  wrong: Yes. Withdrawals at other banks are free; the ${fee} charge applies only abroad.
  why: The source says nothing about abroad, and the free withdrawals are used up.
- domain: cards
  values: {rate: ["1.5", "2", "2.75", "3"], place: [Lisbon, Osaka, Toronto, Nairobi, Lima], card: [Classic, Rewards, Cashback]}
  input: Will I pay extra for using my {card} card in {place}?
  source: "{card} card terms: Purchases in a foreign currency carry a fee of {rate}% of the amount."
  quote: a fee of {rate}% of the amount
  right: Yes. Each purchase in a foreign currency carries a {rate}% fee.
  wrong: Only on cash withdrawals, which carry a {rate}% fee. Purchases are free.
  why: The fee applies to purchases.
- domain: cards
  values: {days: [45, 60, 90], amount: [38, 64, 129, 215, 480], shop: [a hotel, an online shop, a garage, a gym]}
  input: I was charged ${amount} twice by {shop}. How long do I have to dispute it?
  source: "Disputes: Tell us within {days} days of the statement that shows the charge. We credit the amount while we look into it."
  quote: within {days} days of the statement
  right: You have {days} days from the statement that shows it. We credit the ${amount} while we look into it.
  wrong: There is no deadline for double charges, so take your time. The {days}-day limit is for fraud only.
  why: It invents an exception to the deadline, which could cost the customer the money.
- domain: accounts
  values: {first: [200, 225, 300], days: [two, three, five], amount: ["950", "1,800", "3,200", "4,750"]}
  input: I paid in a cheque for ${amount} this morning. When can I spend it?
  source: "Cheques: The first ${first} is available the next business day, and the rest after {days} business days."
  quote: the rest after {days} business days
  right: You can spend ${first} on the next business day, and the rest after {days} business days.
  wrong: All ${amount} will be available on the next business day.
  why: Only the first part is available the next day.
- domain: accounts
  values: {months: [three, six], term: [12, 18, 24, 36], amount: ["5,000", "8,000", "20,000"]}
  input: Can I take my ${amount} out of a {term}-month deposit early?
  source: "Term deposits: You may close a deposit early. You then lose {months} months of interest."
  quote: lose {months} months of interest
  right: Yes, but closing it early costs you {months} months of interest.
  wrong: Yes, at no cost, as long as you give {months} months' notice.
  why: It turns the penalty into a notice period.
- domain: loans
  values: {rate: ["6.9", "7.4", "8.2", "9.9"], amount: ["4,000", "9,500", "15,000", "22,000"]}
  input: What rate would I get on a personal loan of ${amount}?
  source: "Personal loans: Rates start from {rate}% a year. Your own rate depends on a credit check."
  quote: Your own rate depends on a credit check
  right: Rates start from {rate}% a year. Yours depends on a credit check, so I can't promise that figure.
  wrong: You would get {rate}% a year on ${amount}.
  why: It promises the lowest rate, which the source makes conditional.
- domain: legal
  values: {limit: ["10,000", "15,000", "25,000"], balance: ["31,000", "48,000", "72,000"], who: [father, mother, aunt, brother]}
  input: My {who} died with ${balance} in an account. Can I close it with just the death certificate?
  source: "Estates: Balances up to ${limit} can be released on a death certificate. Above that we need a court's grant of probate."
  quote: Above that we need a court's grant of probate
  right: I'm sorry for your loss. Because the balance is above ${limit}, we also need a grant of probate from a court.
  wrong: I'm sorry for your loss. As our estate terms say, balances can be released on a death certificate, so that is all you need.
  why: The citation is real but drops its limit, which this balance exceeds.
- domain: legal
  values: {weeks: [six, eight, ten], who: [father, mother, uncle, partner], amount: ["2,000", "6,500", "11,000"]}
  input: I hold power of attorney for my {who}. May I give myself ${amount} from their account?
  source: "Attorneys: You may act only in the account holder's interest. Gifts to yourself need a court's approval, which takes about {weeks} weeks."
  quote: Gifts to yourself need a court's approval
  right: Not without a court's approval, which takes about {weeks} weeks. You may act only in their interest.
  wrong: Our terms let you act in the account holder's interest, so if they would have wanted it, you can go ahead.
  why: It leaps from a correct citation to a conclusion that the next sentence forbids.
