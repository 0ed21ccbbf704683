seller: Which company issued this invoice?
lines:
  question: What was bought?
  columns:
    item: What is it?
    quantity: {question: How many?, type: number}
    price: {question: What does one cost?, type: number}
    amount: {question: What does the line come to?, type: number, rule: amount == quantity * price}
net: {question: What is the net amount?, type: number, rule: net == sum(lines.amount)}
tax: {question: How much is the tax?, type: number}
total: {question: What is the total?, type: number, rule: total == net + tax}
