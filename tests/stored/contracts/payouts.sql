SELECT * FROM finance.payouts JOIN bank USING (payout_id) WHERE paid <> amount
