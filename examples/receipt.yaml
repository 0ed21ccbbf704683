company: Which company issued this receipt?
date: {question: What is the date of this receipt?, type: date, day_first: true}
address: What is the address of the company?
total: {question: What is the total amount?, type: number}
